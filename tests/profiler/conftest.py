from tests.emulator.conftest import verify_each_pass  # noqa: F401
