"""A visitor that speaks Streamlit's protocol, so that dozens need no browsers."""

import asyncio
import http.client
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http.cookies import SimpleCookie
from typing import Any

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from urllib3 import encode_multipart_formdata
from websockets.asyncio.client import connect


class Visitor:
    def __init__(self, socket: Any, address: str, page: str, query: str) -> None:
        self._socket, self._address, self._page, self._query = socket, address, page, query
        self._session, self._states = "", dict[str, WidgetState]()
        self._widgets: dict[str, tuple[str, str]] = {}  # by label: its id, and its fragment's
        self.timer = ""  # the fragment that asks to be run again and again
        self.elements: list[Any] = []  # from the latest run
        self.received = bytearray()

    @classmethod
    @asynccontextmanager
    async def at(cls, address: str, page: str, query: str = "") -> AsyncIterator["Visitor"]:
        stream = f"ws://{address}/_stcore/stream"
        async with connect(stream, proxy=None, max_size=None, ping_interval=None) as socket:
            visitor = cls(socket, address, page, query)
            await visitor.run()
            yield visitor

    def shown(self, kind: str) -> list[Any]:
        return [getattr(each, kind) for each in self.elements if each.WhichOneof("type") == kind]

    async def slide(self, label: str, value: float) -> float:
        state, fragment = self._state(label)
        state.double_array_value.data[:] = [value]
        return await self.run(fragment)

    async def click(self, label: str) -> None:
        state, fragment = self._state(label)
        state.trigger_value = True
        await self.run(fragment)
        del self._states[state.id]

    async def upload(self, label: str, name: str, content: bytes) -> float:
        request = {"request_id": name, "file_names": [name], "session_id": self._session}
        await self._socket.send(BackMsg(file_urls_request=request).SerializeToString())  # type: ignore[arg-type]
        while not (message := await self._next()).HasField("file_urls_response"):
            pass
        urls = message.file_urls_response.file_urls[0]
        await asyncio.to_thread(self._put, urls.upload_url, name, content)
        files = self._state(label)[0].file_uploader_state_value.uploaded_file_info
        files.add(name=name, size=len(content), file_id=urls.file_id, file_urls=urls)
        return await self.run()

    async def run(self, fragment: str = "") -> float:
        """Run the page, or one fragment, to its end. Returns the wait for its first chart."""
        message, began, wait = BackMsg(), time.perf_counter(), float("nan")
        request = message.rerun_script
        request.page_name, request.query_string, request.fragment_id = (
            self._page,
            self._query,
            fragment,
        )
        request.widget_states.widgets.extend(self._states.values())
        await self._socket.send(message.SerializeToString())
        self.elements = []
        while True:
            answer = await self._next()
            if answer.HasField("new_session"):
                self._session = answer.new_session.initialize.session_id or self._session
            elif answer.HasField("auto_rerun"):
                self.timer = answer.auto_rerun.fragment_id
            elif answer.delta.HasField("new_element"):
                element = answer.delta.new_element
                if element.HasField("plotly_chart") and not self.shown("plotly_chart"):
                    wait = time.perf_counter() - began
                self._note(element, answer.delta.fragment_id)
            elif (
                answer.HasField("script_finished")
                and answer.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN
            ):
                return wait

    def _note(self, element: Any, fragment: str) -> None:
        self.elements.append(element)
        widget = getattr(element, kind := element.WhichOneof("type"))
        if kind == "exception":
            raise RuntimeError(f"The page {self._page!r} raised: {widget.message}")
        if kind in ("slider", "button", "file_uploader"):
            self._widgets[widget.label] = widget.id, fragment

    def _state(self, label: str) -> tuple[WidgetState, str]:
        identity, fragment = next(ids for name, ids in self._widgets.items() if label in name)
        self._states[identity] = WidgetState(id=identity)
        return self._states[identity], fragment

    async def _next(self) -> ForwardMsg:
        self.received += (content := await self._socket.recv())
        return ForwardMsg.FromString(content)

    def _put(self, path: str, name: str, content: bytes) -> None:
        link = http.client.HTTPConnection(self._address)
        link.request("GET", "/_stcore/health")
        (answer := link.getresponse()).read()
        token = SimpleCookie(answer.getheader("Set-Cookie", ""))["_streamlit_xsrf"].value
        body, kind = encode_multipart_formdata({"file": (name, content)})
        cookie = {"Cookie": f"_streamlit_xsrf={token}", "X-Xsrftoken": token}
        link.request("PUT", path, body, {"Content-Type": kind, **cookie})
        link.getresponse().read()
        link.close()
