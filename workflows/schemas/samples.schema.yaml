$schema: "https://json-schema.org/draft/2020-12/schema"
description: One row of the sample sheet. Other columns are ignored.
type: object
required: [sample, path]
properties:
  sample:
    type: string
    description: It becomes part of file names.
    pattern: '^(?!\.\.?$)[^/\\{}\x00-\x1f]+$'
  path:
    type: string
    minLength: 1
  mate:
    type: string
    description: The second file of paired reads; may be empty.
