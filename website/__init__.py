"""The MkDocs hooks that make a site of the manual. `mkdocs.yml` names them."""
