"""IPython magics: option parsing and name binding."""
