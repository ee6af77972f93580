version: "2"

run:
  build-tags: [compat, e2e, release]

linters:
  default: standard
  enable:
    - bodyclose # a response body left open
    - durationcheck # a duration multiplied by a duration
    - errorlint # == or a type assertion on an error that may be wrapped
    - gocheckcompilerdirectives # a misspelt //go: directive
    - makezero # append to a slice made with a length
    - misspell
    - nilnesserr # returning an error that is known to be nil
    - nolintlint
    - reassign # assigning to another package's error variable
  settings:
    errorlint:
      errorf: false # %v is how a cause is kept out of the chain on purpose
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # Close, Flush and printing

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
