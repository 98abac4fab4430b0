# The quick checks of .ci/run. They use the tools of the active environment, and fetch nothing.
repos:
  - repo: local
    hooks:
      - id: ruff
        name: ruff check
        language: system
        entry: ruff check --force-exclude
        types_or: [python, jupyter]
        require_serial: true
      - id: format
        name: ruff format
        language: system
        entry: ruff format --force-exclude
        types_or: [python, jupyter, markdown]
        require_serial: true
      - id: mypy
        name: mypy
        language: system
        entry: mypy
        files: \.py$|^pyproject\.toml$
        exclude: ^(tests|notebooks)/
        pass_filenames: false
      - id: imports
        name: lint-imports
        language: system
        entry: lint-imports
        files: ^gpu_notebook/.*\.py$|^pyproject\.toml$
        pass_filenames: false
      - id: js
        name: biome and tsc
        language: system
        entry: npm --prefix js run --silent check
        files: ^js/
        pass_filenames: false
