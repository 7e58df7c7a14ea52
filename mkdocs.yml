site_name: seqhmm
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from elsewhere
use_directory_urls: false  # so that site/index.html works without a server

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
