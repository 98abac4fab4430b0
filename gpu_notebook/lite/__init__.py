"""Building a JupyterLite site, in which Python and gpu.js both run in the browser."""
