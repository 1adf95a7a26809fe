"""The units that labs write beside numbers, and how they convert."""

import re

_SECONDS = {
    1e-3: "ms",
    1: "s sec secs second seconds",
    60: "min mins minute minutes",
    3600: "h hr hrs hour hours",
    86400: "d day days",
    604800: "wk week weeks",
}
_PREFIXES = {"n": 1e-9, "µ": 1e-6, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "": 1, "k": 1e3, "M": 1e6}
_BASES = ("g", "L", "l", "M", "mol", "m", "Pa", "bar", "V", "W", "J", "Hz")
# For each unit: what it measures, and its size among the units that measure the same.
SIZES: dict[str, tuple[str, float]] = (
    {p + base: (base.replace("l", "L"), size) for base in _BASES for p, size in _PREFIXES.items()}
    | {name: ("s", size) for size, names in _SECONDS.items() for name in names.split()}
    | dict.fromkeys(("°C", "ºC", "℃", "C", "degC", "deg C"), ("°C", 1))
    | {name: (name, 1) for name in ("K", "rpm", "ppm", "ppb", "psi", "atm", "mA", "wt", "vol")}
    | {"cm": ("m", 1e-2), "eq": ("eq", 1), "equiv": ("eq", 1)}
)
BRACKETED = re.compile(r"[(\[]([^()\[\]]{1,20})[)\]]$")


def is_known_unit(unit: str) -> bool:
    """By its first part, so that mg/mL and mol% are known too."""
    return not unit[:1].isalpha() or unit.partition("/")[0].rstrip("%²³") in SIZES


def is_amount(unit: str) -> bool:
    """Whether it measures what cannot be negative, such as a mass or a concentration."""
    return SIZES.get(unit.split("/")[0], ("",))[0] in ("g", "L", "M", "moL", "s", "ppm", "ppb")


def conversion(unit: str, wanted: str) -> float | None:
    """The factor that turns a number in `unit` into one in `wanted`, if there is one."""
    (kind, size), (wanted_kind, wanted_size) = (
        SIZES.get(name, (name.casefold(), 1)) for name in (unit, wanted)
    )
    return float(f"{size / wanted_size:.15g}") if kind == wanted_kind else None


def unit_in_name(name: str) -> str:
    """The mg of "dose (mg)"."""
    match = BRACKETED.search(name)
    return match[1] if match and is_known_unit(match[1]) and not match[1].isdigit() else ""


def without_unit(name: str) -> str:
    """The "dose" of "dose (mg)", "dose [mg/kg]", "dose /mg" and "dose %"."""
    return BRACKETED.sub("", name).partition(" /")[0].strip(" %_") or name
