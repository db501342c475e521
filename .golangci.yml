version: "2"
linters:
  enable: [errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    errcheck:
      # Closing what was only read from, or is closed on the way out of a test.
      exclude-functions:
        - (io.ReadCloser).Close
        - (*database/sql.DB).Close
        - (*database/sql.Conn).Close
        - (*database/sql.Rows).Close
        - (*database/sql.Tx).Rollback
    gocritic:
      disabled-checks: [ifElseChain, mapKey] # tests use keys with stray spaces on purpose
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: receiver-naming
        - name: unreachable-code
        - name: unused-parameter
    staticcheck:
      # Quick fixes are an editor's offers, not faults.
      checks: [all, -QF*]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
