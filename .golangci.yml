version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, usetesting]
  exclusions:
    presets: [std-error-handling]
  settings:
    # test/imports_test.go has imports point down the table in docs/architecture.md. These rules refuse some that do.
    # Tests may import anything.
    depguard:
      rules:
        only-for-cmd:
          files: ["!$test", "!${config-path}/cmd/**"]
          deny:
            - pkg: github.com/tutti/tutti/bench
            - pkg: github.com/spf13
            - pkg: gonum.org/v1/plot
        only-for-tests:
          files: ["!$test"]
          deny:
            - pkg: github.com/tutti/tutti/test/
            - pkg: github.com/tutti/tutti/internal/testbed
            - pkg: github.com/tutti/tutti/tuttitest
            - pkg: github.com/tutti/tutti/transport/transporttest
        only-above-engine:
          files: ["!$test", "!${config-path}/*.go", "!${config-path}/cmd/tutti/bench_rank.go", "!${config-path}/{cmd/tutti/internal/tune,cmd/tutti/internal/links,bench,mpi,tuttitest,internal/engine}/**"]
          deny:
            - pkg: github.com/tutti/tutti/internal/engine
          allow: [github.com/tutti/tutti/internal/engine/profile]
          list-mode: lax
        algorithms: # are pure functions
          files: ["!$test", "${config-path}/coll/{sm,tuned,hier}/**", "!${config-path}/coll/sm/{module,join}.go", "!${config-path}/coll/tuned/module.go", "${config-path}/internal/plan/*.go", "${config-path}/internal/plan/planner/**"]
          deny:
            - pkg: github.com/tutti/tutti/internal/board
            - pkg: github.com/tutti/tutti/bootstrap
            - pkg: github.com/tutti/tutti/internal/network
            - pkg: github.com/tutti/tutti/internal/node
            - pkg: github.com/tutti/tutti/internal/plan/executor
            - pkg: github.com/tutti/tutti/mpool
            - pkg: github.com/tutti/tutti/transport
        shared-memory: # works with every transport off
          files: ["!$test", "${config-path}/coll/sm/**", "${config-path}/internal/board/**"]
          deny:
            - pkg: github.com/tutti/tutti/transport
            - pkg: github.com/tutti/tutti/internal/network
        execution: # knows no algorithm
          files: ["!$test", "${config-path}/internal/{board,plan/executor}/**"]
          deny:
            - pkg: github.com/tutti/tutti/coll/
            - pkg: github.com/tutti/tutti/internal/plan/planner
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
