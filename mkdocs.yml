# `mkdocs serve` shows the site; CONTRIBUTING.md tells how to add a page.
site_name: gpu_notebook
site_description: Write a GPU kernel in a notebook cell and run it on an NVIDIA GPU or on any CPU.
use_directory_urls: false # So that a built site can be read from a folder too.
hooks: [website/pages.py, website/reference.py]
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md]

nav:
  - Home: index.md
  - Getting started:
      - installing.md
      - course.md
      - existing.md
      - magics.md
      - devices.md
  - Kernels:
      - kernels.md
      - cpu.md
      - ptx.md
      - grids.md
      - textures.md
      - curand.md
      - checker.md
      - profiler.md
      - programs.md
      - streams.md
      - graphs.md
      - runtime.md
      - libraries.md
      - thrust.md
      - host_functions.md
      - emulate.md
      - nvcc.md
      - cupy.md
      - cupy_kernels.md
      - numba.md
      - pycuda.md
      - pytorch.md
      - opencl.md
      - javascript.md
      - browser.md
  - Tensors:
      - tensors.md
      - tapes.md
      - Training: training.md
      - convolution.md
      - files.md
  - Views:
      - widgets.md
      - canvas.md
  - Arrays:
      - ufuncs.md
      - xarray.md
  - Reference:
      - gn: api/gn.md
      - gn.nn: api/nn.md
      - gn.optim: api/optim.md
      - benchmarks.md
      - CHANGELOG.md
  - Development:
      - CONTRIBUTING.md
      - architecture.md
      - internals.md
      - extending.md

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The default fonts come from Google, and nothing here may load from another host.
  icon: { logo: material/expansion-card }
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight, toc.follow]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }
extra_css: [site.css]

plugins:
  - search:
      separator: '[\s\-.,:()\[\]%]+' # So that "verify" finds `gn.verify`.

markdown_extensions:
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } # As GitHub's.
