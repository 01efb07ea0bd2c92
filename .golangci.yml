version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, forbidigo, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^testing\.(T|TB)\.Skip
          msg: call testenv.Missing, so that the test cannot skip in CI
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: internal/test/testenv/
        linters: [forbidigo]
formatters:
  enable: [gofmt]
