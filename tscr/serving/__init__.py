"""The JSON API and the chat page of `tscr serve`."""
