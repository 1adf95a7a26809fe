"""The dashboard's cache: the latest few results, for all visitors or for one.

Keys are compared whole. Streamlit's own cache hashes a large array by sample, and can go stale.
"""

import threading
from collections.abc import Callable, Hashable
from typing import Any, ParamSpec, TypeVar, cast

import streamlit as st
from cachetools import LRUCache, cached

P = ParamSpec("P")
Value = TypeVar("Value")


def shared(entries: int) -> Callable[[Callable[P, Value]], Callable[P, Value]]:
    """For all visitors. Of those who ask the same at once, one computes and the others wait.

    Arguments must be hashable. A page's file runs anew each time, so define the function elsewhere.
    """
    return cast(Any, cached(LRUCache(entries), condition=threading.Condition()))


def visitors_cache(slot: str, entries: int = 1) -> LRUCache[Hashable, Any]:
    """For this visitor alone, as whatever holds their table must be."""
    return st.session_state.setdefault(f"_cache-{slot}", LRUCache(entries))


def remembered(slot: str, key: Hashable, make: Callable[[], Value], waiting: str) -> Value:
    """This visitor's value for `key`, made behind a spinner if it is new."""
    cache = visitors_cache(slot)
    if key not in cache:
        with st.spinner(waiting):
            cache[key] = make()
    return cache[key]
