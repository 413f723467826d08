"""Turns the exports of Shopify and WooCommerce, which have a row for each variant, into a row for each product.

Only what a customer may see is kept. An export also has costs, notes and the addresses of paid downloads.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple

from modeling_tscr.catalogue_amounts import read_amount
from modeling_tscr.catalogue_cells import cell_text, split_list
from modeling_tscr.catalogue_rows import column_name

from .files import DataError, Origin

Row = tuple[int, dict[str, Any]]

# Each field with its names in Shopify's older and newer exports.
_SHOPIFY = {
    "id": ("handle", "url_handle"),
    "title": ("title",),
    "description": ("body_(html)", "description"),
    "vendor": ("vendor",),
    "type": ("type",),
    "category": ("product_category",),
    "tags": ("tags",),
    "price": ("variant_price", "price"),
    "former_price": ("variant_compare_at_price", "compare-at_price"),
    "image": ("image_src", "product_image_url", "variant_image"),
    "sku": ("variant_sku", "sku"),
    "published": ("published", "published_on_online_store"),
    "status": ("status",),
    "tracker": ("variant_inventory_tracker", "inventory_tracker"),
    "quantity": ("variant_inventory_qty", "inventory_quantity"),
    "policy": ("variant_inventory_policy", "continue_selling_when_out_of_stock"),
}
_WOO_MEASURE = re.compile(r"(weight|length|width|height)_\((\w+)\)")
_NO = ("false", "0", "-1", "no")


class Products(NamedTuple):
    """A row for each product, the product behind each id or SKU of a variant, and the name of the format."""

    rows: list[Row]
    other_ids: dict[str, str]
    format: str = ""


def as_products(source: Origin, rows: list[Row], columns: Collection[str]) -> Products:
    """Any other table is left as it is."""
    if {"handle", "url_handle"} & {*columns} and {"option1_name", "variant_price", "body_(html)"} & {*columns}:
        return _shopify(source, _as_text(rows))
    if {"type", "name", "regular_price"} <= {*columns} and {"published", "in_stock?", "parent"} & {*columns}:
        return _woocommerce(source, _as_text(rows))
    return Products(rows, {})


def _as_text(rows: list[Row]) -> list[Row]:
    return [(line, defaultdict(str, {name: cell_text(cell) for name, cell in row.items()})) for line, row in rows]


def _shopify(source: Origin, rows: list[Row]) -> Products:
    families: dict[str, list[Row]] = defaultdict(list)
    for line, row in rows:
        row |= {field: next(filter(None, map(row.get, names)), "") for field, names in _SHOPIFY.items()}
        if not row["id"]:
            raise DataError(source, line, "the row has no Handle. Fill it in, or delete the row.")
        families[row["id"]].append((line, row))
    # Shopify sells what it does not track, and mostly exports a count of 0 for it. A shop that counts anyway means it.
    untracked = [row["quantity"] for _, row in rows if row["quantity"] and not row["tracker"]]
    counts_all = 2 * sum(_number(count) > 0 for count in untracked) > len(untracked)

    def in_stock(row: dict[str, str]) -> bool:
        counted = row["quantity"] and (row["tracker"] or counts_all)
        return not counted or _number(row["quantity"]) > 0 or row["policy"].casefold() in ("continue", "true")

    products = []
    for family in families.values():
        line, first = next((each for each in family if each[1]["title"]), family[0])
        variants = [row for _, row in family if row["price"] or row["option1_value"]] or [first]
        offered = list(filter(in_stock, variants))
        listed = first["published"].casefold() not in _NO and first["status"].casefold() in ("", "active")
        product: dict[str, Any] = {name: first[name] for name in ("id", "title", "description", "vendor", "type")}
        product |= {"category": first["category"], "tags": split_list(first["tags"], ",")}
        for number in "123":
            if (option := column_name(first[f"option{number}_name"])) and option != "title":
                values = _distinct(row[f"option{number}_value"] for row in offered or variants)
                product[f"option_{option}" if option in (*product, "price", "image") else option] = values
        product |= {
            "price": _lowest(row["price"] for row in offered or variants),
            "on_sale": any(_number(row["former_price"]) > _number(row["price"]) for row in offered or variants),
            "image": next(filter(None, (row["image"] for _, row in family)), ""),
            "sku": _distinct(row["sku"].lstrip("'") for row in variants),
            "available": bool(listed and offered),
        }
        products.append((line, product))
    return Products(products, {sku: row["id"] for _, row in products for sku in row["sku"]}, "Shopify")


def _woocommerce(source: Origin, rows: list[Row]) -> Products:
    parents = {key: row for _, row in rows for key in (row["sku"], f"id:{row['id']}") if key not in ("", "id:")}
    variations: dict[int, list[dict[str, str]]] = defaultdict(list)
    for line, row in rows:
        if "variation" in row["type"]:
            if row["parent"] not in parents:
                problem = f"the variation's Parent {row['parent']!r:.80} is in no row. Export all the product types."
                raise DataError(source, line, problem)
            variations[id(parents[row["parent"]])].append(row)

    products, other_ids = [], dict[str, str]()
    for line, row in (each for each in rows if "variation" not in each[1]["type"]):
        own = variations[id(row)]
        parts = own or [parents[key] for key in split_list(row["grouped_products"], ",") if key in parents] or [row]
        offered = [part for part in parts if part["in_stock?"].casefold() not in _NO and _is_published(part)]
        listed = (
            _is_published(row) and row["visibility_in_catalog"] != "hidden" and row["in_stock?"].casefold() not in _NO
        )
        product: dict[str, Any] = {"id": row["id"] or row["sku"], "title": row["name"]}
        product |= {name: row[name].replace("\\n", " ") for name in ("short_description", "description")}
        product |= {name: split_list(row[name], ",") for name in ("categories", "tags", "brands")}
        for name, values in _attributes(row):
            product[f"option_{name}" if name in (*product, "price", "image") else name] = values
        for column, cell in row.items():
            if cell and (measure := _WOO_MEASURE.fullmatch(column)):
                product.setdefault(measure[1], f"{cell} {measure[2]}")
        product |= {
            "price": _lowest(map(_woo_price, offered or parts)),
            "on_sale": any(_woo_price(part) != part["regular_price"] for part in offered or parts),
            "featured": row["is_featured?"].casefold() not in ("", *_NO),
            "image": row["images"].partition(", ")[0],
            "sku": _distinct(each["sku"] for each in (row, *own)),
            "available": bool(listed and offered),
        }
        other_ids |= dict.fromkeys([*product["sku"], *(each["id"] for each in own)], product["id"])
        products.append((line, product))
    return Products(products, other_ids, "WooCommerce")


def _is_published(row: dict[str, str]) -> bool:
    return row["published"].casefold() not in _NO


def _attributes(row: dict[str, str]) -> Iterator[tuple[str, list[str]]]:
    for column in [column for column in row if re.fullmatch(r"attribute_\d+_name", column) and row[column]]:
        yield column_name(row[column]), split_list(row[column.replace("name", "value(s)")], ",")


def _woo_price(row: dict[str, str]) -> str:
    today, starts, ends = date.today().isoformat(), row["date_sale_price_starts"][:10], row["date_sale_price_ends"][:10]
    return (starts <= today <= (ends or today) and row["sale_price"]) or row["regular_price"]


def _lowest(prices: Iterable[str]) -> str:
    return min(filter(None, prices), key=_number, default="")


def _number(text: str) -> float:
    return (amount.value() or 0) if (amount := read_amount(text)) else 0


def _distinct(values: Iterable[str]) -> Sequence[str]:
    return list(dict.fromkeys(filter(None, values)))
