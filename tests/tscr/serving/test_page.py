"""The chat page in Chromium, on a model-written shop whose pictures come from a second server."""

import asyncio
import json
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from fastapi import FastAPI, Request, Response
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

import tscr
from tscr.serving.server import MAX_REQUEST_BYTES, create_app

pytestmark = pytest.mark.slow

PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30"/>'
MARKUP = "<img src=x onerror=document.title=1> Trap"
NAMES = "Alder Brook Cove Dune Fern Glen Heath Isla Larch Moss Nook Orla Quill Reed Tarn Vale Wren Yarrow"


class Site:
    """An app on one port of this machine. It notes requests, and can be stopped, held up or made to fail."""

    def __init__(self, app):
        self.app, self.port, self.chats, self.headers = app, 0, [], []
        self.is_held, self.fails_with = False, None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/"

    async def __call__(self, scope, receive, send):
        self.headers.append(dict(scope["headers"]))
        if scope["method"] != "POST":
            return await self.app(scope, receive, send)
        body = await Request(scope, receive).body()
        self.chats.append(json.loads(body)["messages"])
        while self.is_held:
            await asyncio.sleep(0.01)

        async def again():
            return {"type": "http.request", "body": body}

        await (Response(status_code=self.fails_with) if self.fails_with else self.app)(scope, again, send)

    def start(self):
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self._server = uvicorn.Server(uvicorn.Config(self, log_config=None, lifespan="off"))
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()

    def stop(self):
        self.is_held, self._server.should_exit = False, True
        self._thread.join()


@contextmanager
def running(app):
    site = Site(app)
    site.start()
    try:
        yield site
    finally:
        site.stop()


class Visitor:
    """Acts on the page as a person does, and waits for what it shows."""

    def __init__(self, browser):
        self.browser = browser

    def open(self, url):
        self.browser.get(url)
        return self

    def until(self, condition):
        return WebDriverWait(self.browser, 60, poll_frequency=0.03).until(lambda _: condition())

    def read(self, selector, name="textContent"):
        script = "return [...document.querySelectorAll(arguments[0])].filter(x => x.checkVisibility())"
        return self.browser.execute_script(f"{script}.map(x => x[arguments[1]])", selector, name)

    def type(self, *keys):
        self.browser.find_element("id", "say").send_keys(*keys)

    def ask(self, text):
        with self.answered():
            self.type(text, Keys.ENTER)

    def click(self, text):
        place = self.until(lambda: [n for n, x in enumerate(self.read("button")) if text.casefold() in x.casefold()])[0]
        [button for button in self.browser.find_elements("tag name", "button") if button.is_displayed()][place].click()

    @contextmanager
    def answered(self):
        before = len(self.read(".assistant"))
        yield
        self.has_answers(before + 1)

    def has_answers(self, count):
        self.until(lambda: len(self.read(".assistant")) == count and self.read("#status") == [""])

    def is_told(self, text):
        self.until(lambda: text in "".join(self.read("#cause")))

    def go_offline(self, offline):
        self.browser.set_network_conditions(offline=offline, latency=0, throughput=-1)

    @property
    def said(self):
        return self.read(".user p")

    @property
    def draft(self):
        return self.read("#say", "value")[0]

    @property
    def titles(self):
        return self.read(".assistant:last-child h3")

    @property
    def prices(self):
        return [int(price.removeprefix("£")) for price in self.read(".assistant:last-child .price")]


@pytest.fixture(scope="module")
def pictures():
    app = FastAPI()
    app.get("/{name}.svg")(lambda name: Response(PICTURE, media_type="image/svg+xml"))
    with running(app) as site:
        yield site


@pytest.fixture(scope="module")
def shop(pictures):
    rows = [
        {"id": f"{kind}-{name}", "title": f"{name} {kind}", "category": f"{kind}s", "price": f"£{least + 10 * number}"}
        | {"colour": ("Green", "Blue", "Grey")[number % 3], "link": f"{pictures.url}shop/{name}"}
        | {"image": f"{pictures.url}{name},small.svg, {pictures.url}other.svg"}
        for kind, least in (("Chair", 100), ("Lamp", 20))
        for number, name in enumerate(NAMES.split())
    ]
    odd = [
        {"title": MARKUP, "link": "javascript:document.title=1", "image": f"data:image/svg+xml,{PICTURE}"},
        {"title": "Lost Rug", "link": " JavaScript:document.title=1//https://a", "image": f"{pictures.url}none.png"},
    ]
    return tscr.train(items=rows + [{"id": x["title"], "category": "Rugs", "price": "£5"} | x for x in odd])


@pytest.fixture(scope="module")
def films():
    names = NAMES.split()
    genres = ("Horror", "Comedy", "Drama")
    return tscr.train(
        items=[
            {"id": f"f{n}", "title": f"{names[n % 18]} {('Road', 'Harbour', 'Valley')[n // 18]}"}
            | {"genre": genres[n % 3], "year": 1970 + n}
            for n in range(54)
        ]
    )


@pytest.fixture
def site(shop):
    with running(create_app(shop)) as site:
        yield site


@pytest.fixture
def visitor(browser, site):
    return Visitor(browser).open(site.url)


def test_the_chat_and_the_draft_are_still_there_after_a_reload_and_after_back(visitor, site, pictures):
    visitor.ask("a chair under 200")
    visitor.type("and in gr")
    before = visitor.read("#log"), visitor.read(".chip"), "and in gr"
    visitor.browser.refresh()
    assert (visitor.read("#log"), visitor.read(".chip"), visitor.draft) == before
    visitor.open(f"{pictures.url}away.svg").browser.back()
    assert (visitor.read("#log"), visitor.read(".chip"), visitor.draft) == before
    assert len(site.chats) == 1


def test_a_message_that_is_sent_without_a_network_goes_out_once_there_is_one(visitor):
    visitor.ask("a chair")
    visitor.go_offline(True)
    visitor.type("under 200", Keys.ENTER)
    visitor.is_told("cannot be reached")
    visitor.go_offline(False)
    visitor.has_answers(2)
    assert (visitor.said, visitor.read("#cause")) == (["a chair", "under 200"], [])


def test_a_restarted_server_goes_on_with_the_whole_chat(visitor, site, shop):
    visitor.ask("a chair under 250")
    first = visitor.titles
    site.stop()
    visitor.type("in green", Keys.ENTER)
    visitor.is_told("cannot be reached")
    site.app = create_app(shop)
    site.start()
    visitor.has_answers(2)
    assert all("Chair" in title for title in visitor.titles) and max(visitor.prices) < 250
    asked, answer, last = site.chats[-1]
    assert (asked, last) == ({"role": "user", "content": "a chair under 250"}, {"role": "user", "content": "in green"})
    assert answer.keys() == {"role", "content", "items", "status"}
    assert [shop.item(id_)["title"] for id_ in answer["items"]] == first


def test_what_is_typed_or_sent_while_an_answer_is_pending_stays(visitor, site):
    site.is_held = True
    visitor.type("a chair", Keys.ENTER, "under 200", Keys.ENTER, "in gr")
    visitor.until(lambda: site.chats)
    assert visitor.read("#status") == ["Looking…"]
    site.is_held = False
    visitor.has_answers(2)
    assert (visitor.said, visitor.draft) == (["a chair", "under 200"], "in gr")
    assert [len(chat) for chat in site.chats] == [1, 3]
    assert visitor.read(".message h2") == ["You", "Assistant", "You", "Assistant"]


def test_a_message_that_is_pending_at_a_reload_is_answered_once(visitor, site):
    site.is_held = True
    visitor.type("a lamp", Keys.ENTER)
    visitor.until(lambda: site.chats)
    visitor.browser.refresh()
    site.is_held = False
    visitor.has_answers(1)
    assert visitor.said == ["a lamp"]


def test_standing_limits_and_likes_are_shown_and_can_be_removed(visitor, site, films):
    site.app = create_app(films)
    for text in ("no horror", "I loved Brook Road", "from before 2015", "what else?"):
        visitor.ask(text)
    assert visitor.read(".chip") == ["genre not Horror", "year before 2015", "likes Brook Road"]
    for removed, left in (("Horror", ["year before 2015", "likes Brook Road"]), ("likes", ["year before 2015"])):
        with visitor.answered():
            visitor.click(removed)
        assert visitor.read(".chip") == left
    assert site.chats[-1][-1].keys() == {"role", "content", "drop"}
    assert visitor.read(".note p") == ["Removed “genre not Horror”", "Removed “likes Brook Road”"]


def test_a_word_that_sets_two_limits_has_one_chip_that_removes_both(visitor):
    visitor.ask("a chair under 60")
    assert (len(visitor.read(".chip")), visitor.titles) == (2, [])
    with visitor.answered():
        visitor.click("chair")
    assert len(visitor.read(".chip")) == 1 and max(visitor.prices) < 60


def test_a_first_visit_shows_the_subject_and_examples_that_work(visitor):
    assert visitor.until(lambda: visitor.read("#examples button"))[0] == "Chairs under £200"
    assert visitor.read("#subject")[0].startswith("I can help you find chairs, lamps and rugs.")
    with visitor.answered():
        visitor.click("Chairs under £200")
    assert (visitor.said, visitor.read("#welcome")) == (["Chairs under £200"], [])
    assert max(visitor.prices) < 200


def test_an_answer_is_cards_with_number_picture_price_link_and_reason(visitor, shop, pictures):
    visitor.ask("a chair under 200")
    found = shop.reply("a chair under 200")["recommendations"]
    names = [each["title"].split()[0] for each in found]
    assert visitor.read(".number") == ["1", "2", "3", "4", "5"]
    assert visitor.titles == [each["title"] for each in found]
    assert visitor.prices == [each["fields"]["price"] for each in found]
    assert visitor.read(".because") == [each["because"] for each in found]
    assert visitor.read(".card a", "href") == [f"{pictures.url}shop/{name}" for name in names]
    assert visitor.read(".card img", "src") == [f"{pictures.url}{name},small.svg" for name in names]
    visitor.until(lambda: visitor.read(".card img", "naturalWidth") == [40] * 5)
    assert not any(text.startswith("1. ") for text in visitor.read(".assistant > p"))


def test_the_text_and_links_of_the_catalogue_and_of_the_visitor_stay_inert(visitor):
    visitor.ask("<b>anything</b> under 10")
    assert (visitor.said, sorted(visitor.titles)) == (["<b>anything</b> under 10"], [MARKUP, "Lost Rug"])
    visitor.until(lambda: not visitor.read(".card img"))  # the picture that is missing leaves no broken icon
    visitor.ask(f"I like {MARKUP}")
    assert f"likes {MARKUP}" in visitor.read(".chip")
    assert visitor.browser.find_elements("css selector", "#log :is(a, b, img), #chips img") == []
    assert visitor.browser.title == "Find something"
    inline = "try { document.body.innerHTML = '<b>' } catch (error) { return error.name }"
    assert visitor.browser.execute_script(inline) == "TypeError"


def test_only_pictures_come_from_another_host_and_it_is_not_told_of_the_page(visitor, site, pictures):
    pictures.headers.clear()
    visitor.ask("a lamp")
    visitor.until(lambda: visitor.read(".card img", "naturalWidth") == [40] * 5)
    assert set(visitor.read(".card a", "rel")) == {"noopener noreferrer"}
    events = [json.loads(entry["message"])["message"] for entry in visitor.browser.get_log("performance")]
    sent = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
    urls = {x["request"]["url"] for x in sent if x["documentURL"] == site.url}
    assert {url for url in urls if not url.startswith(site.url)} == set(visitor.read(".card img", "src"))
    assert pictures.headers and not any(b"referer" in headers for headers in pictures.headers)


def test_two_tabs_keep_their_chats_apart(visitor, site):
    browser, first = visitor.browser, visitor.browser.current_window_handle
    visitor.ask("a chair")
    browser.switch_to.new_window("tab")
    assert visitor.open(f"{site.url}chat").said == ["a chair"]
    visitor.ask("in blue")
    browser.switch_to.window(first)
    browser.refresh()
    visitor.ask("in green")
    assert visitor.said == ["a chair", "in green"]
    browser.switch_to.window(browser.window_handles[-1])
    browser.refresh()
    assert visitor.said == ["a chair", "in blue"]


@pytest.mark.parametrize(
    "script",
    [
        "for (const x of ['localStorage', 'sessionStorage']) Object.defineProperty(window, x, {get() { throw 1 }})",
        "for (const x of [localStorage, sessionStorage]) for (let n = 2 ** 23; n >= 1; n /= 2)"
        " try { x.setItem(n, 'x'.repeat(n)) } catch {}",
        "for (const x of [localStorage, sessionStorage]) if (!x.length) x['tscr:chat:/'] = '{\"messages\": [null]}'",
    ],
    ids=["blocked", "full", "damaged"],
)
def test_the_chat_works_and_survives_a_reload_whatever_state_storage_is_in(browser, site, script):
    browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": script})
    visitor = Visitor(browser).open(site.url)
    visitor.ask("a chair")
    browser.refresh()
    visitor.ask("in blue")
    assert visitor.said == ["a chair", "in blue"]


def test_a_new_chat_forgets_the_old_one_and_its_late_answer_and_can_be_undone(visitor, site):
    visitor.ask("a chair under 200")
    site.is_held = True
    visitor.type("in blue", Keys.ENTER)
    visitor.click("New chat")
    site.is_held = False
    assert (visitor.read(".message"), visitor.read(".chip")) == ([], [])
    visitor.click("Bring back")
    visitor.has_answers(2)
    visitor.click("New chat")
    visitor.browser.refresh()
    visitor.ask("a lamp")
    assert site.chats[-1] == [{"role": "user", "content": "a lamp"}]


def test_a_chat_about_another_catalogue_is_explained_and_its_message_can_start_a_new_one(visitor, site, films):
    visitor.ask("a chair")
    site.app = create_app(films)
    visitor.type("a comedy", Keys.ENTER)
    visitor.is_told("Unknown item id")
    visitor.click("Send it in a new chat")
    visitor.until(lambda: visitor.said == ["a comedy"] and visitor.titles)
    assert (len(visitor.titles), visitor.read(".picture, .price, .card a")) == (5, [])


def test_a_message_that_is_too_long_is_explained_and_can_be_edited(visitor):
    text = "a lamp".ljust(MAX_REQUEST_BYTES) + "please"
    visitor.browser.execute_script("say.value = arguments[0]", text)
    visitor.click("Send")
    visitor.is_told("too long")
    visitor.click("Edit the message")
    assert visitor.said == [] and visitor.draft == text


def test_a_message_that_the_server_fails_on_can_be_tried_again(visitor, site):
    site.fails_with = 500
    visitor.type("a lamp", Keys.ENTER)
    visitor.is_told("status 500")
    site.fails_with = None
    with visitor.answered():
        visitor.click("Try again")
    assert (visitor.said, len(site.chats)) == (["a lamp"], 2)


def test_the_keyboard_alone_is_enough_and_enter_does_not_cut_a_composition_short(visitor):
    browser = visitor.browser
    browser.execute_cdp_cmd("Input.imeSetComposition", {"text": "deng", "selectionStart": 4, "selectionEnd": 4})
    browser.execute_cdp_cmd("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "code": "Enter"})
    browser.execute_cdp_cmd("Input.insertText", {"text": "灯"})
    assert (visitor.said, visitor.draft) == ([], "灯")
    with visitor.answered():
        keys = ActionChains(browser).key_down(Keys.SHIFT).send_keys(Keys.ENTER).key_up(Keys.SHIFT)
        keys.send_keys("under 90", Keys.ENTER).perform()
    assert visitor.said == ["灯\nunder 90"]
    ActionChains(browser).key_down(Keys.SHIFT).send_keys(Keys.TAB).key_up(Keys.SHIFT).perform()
    assert browser.switch_to.active_element.accessible_name.startswith("Remove price under")
    with visitor.answered():
        ActionChains(browser).send_keys(Keys.ENTER).perform()
    assert (visitor.read(".chip"), browser.switch_to.active_element.accessible_name) == ([], "Your message")


# The least ratio, as WCAG defines it, between any visible text and what lies behind it.
CONTRAST = """
const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((x) => x / 255)
  .map((x) => (x <= 0.04045 ? x / 12.92 : ((x + 0.055) / 1.055) ** 2.4))
  .reduce((sum, x, n) => sum + x * [0.2126, 0.7152, 0.0722][n], 0.05);
const behind = (x, own = getComputedStyle(x).backgroundColor) => own.startsWith("rgba") ? behind(x.parentNode) : own;
const texts = [...document.querySelectorAll("body *")].filter((x) => x.checkVisibility() && x.firstChild?.data?.trim());
const ratios = texts.map((x) => light(getComputedStyle(x).color) / light(behind(x)));
return [Math.min(...ratios.map((x) => Math.max(x, 1 / x))), light(behind(document.body)) < 0.5];
"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_phone_shows_the_page_whole_and_with_good_contrast(visitor, site, scheme):
    command = visitor.browser.execute_cdp_cmd
    command(
        "Emulation.setDeviceMetricsOverride", {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": False}
    )
    command("Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
    visitor.ask("a chair under 200, not grey")
    place = visitor.read("html", "scrollTop")
    ActionChains(visitor.browser).send_keys("www").perform()
    assert (visitor.draft, visitor.read("html", "scrollTop")) == ("www", place)
    site.fails_with = 500
    visitor.type("w" * 80, Keys.ENTER)
    visitor.is_told("status 500")
    assert visitor.read("html", "scrollWidth") == visitor.read("html", "clientWidth")
    contrast, is_dark = visitor.browser.execute_script(CONTRAST)
    assert contrast >= 4.5 and is_dark == (scheme == "dark")


def test_the_page_works_under_the_path_of_a_proxy(visitor, site, shop):
    visitor.ask("a lamp")
    site.app = FastAPI()
    site.app.mount("/help", create_app(shop))
    visitor.open(f"{site.url}help/chat").ask("a chair")
    assert (visitor.said, len(visitor.prices)) == (["a chair"], 5)
