import pytest
from streamlit.testing.v1 import AppTest

from tests.pages.driving import ran


@pytest.fixture
def visit(root):
    def open_page(name, **query):
        app = AppTest.from_file(str(root / "app.py"), default_timeout=120)
        app.query_params.update({key: str(value) for key, value in query.items()})
        return ran(app.switch_page(f"pages/{name}.py"))

    return open_page
