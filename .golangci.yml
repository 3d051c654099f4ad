version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, usetesting]
  exclusions:
    presets: [std-error-handling]
  settings:
    # Imports point one way:
    #
    #   cmd → internal/{launch,tune,doctor} → internal/meter → tutti → internal/engine → coll/{planner,executor}
    #   → coll/{hier,board} → coll/{sm,tuned} → coll/plan → coll, transport
    #   → bootstrap, internal/node → mpool, internal/dial → internal/{kernel,wait,topo,config,pmi,pmix,slurm}
    #   → internal/fault
    #
    # Tests may import anything.
    depguard:
      rules:
        # From the top: a layer and, after "!", the only files that may import it.
        only-for-cmd:
          files: ["!$test", "!${config-path}/cmd/**"]
          deny:
            - pkg: github.com/tutti/tutti/cmd
            - pkg: github.com/tutti/tutti/internal/launch
            - pkg: github.com/tutti/tutti/internal/tune
            - pkg: github.com/tutti/tutti/internal/doctor
            - pkg: github.com/spf13
        only-for-tests:
          files: ["!$test"]
          deny:
            - pkg: github.com/tutti/tutti/test/
            - pkg: github.com/tutti/tutti/internal/bed
            - pkg: github.com/tutti/tutti/tuttitest
            - pkg: github.com/tutti/tutti/examples
        only-above-bench:
          files: ["!$test", "!${config-path}/{cmd,bench,internal/launch,internal/tune,internal/doctor,internal/race,internal/results,internal/chart}/**"]
          deny:
            - pkg: github.com/tutti/tutti/bench
            - pkg: github.com/tutti/tutti/internal/meter
            - pkg: github.com/tutti/tutti/internal/race
            - pkg: github.com/tutti/tutti/internal/results
            - pkg: github.com/tutti/tutti/internal/chart
            - pkg: gonum.org/v1/plot
        only-above-tutti:
          files: ["!$test", "!${config-path}/{cmd,internal/launch,internal/tune,internal/doctor,bench,internal/meter,mpi,tuttitest,examples}/**"]
          deny:
            - pkg: github.com/tutti/tutti$
        only-above-engine:
          files: ["!$test", "!${config-path}/*.go", "!${config-path}/{internal/meter,internal/tune,mpi,tuttitest}/**"]
          deny:
            - pkg: github.com/tutti/tutti/internal/engine
        # From the bottom: a layer, and the layers up to the engine that it may not import.
        fault:
          files: ["!$test", "${config-path}/internal/fault/**"]
          deny:
            - pkg: github.com/tutti/tutti
        foundations:
          files: ["!$test", "${config-path}/internal/{kernel,wait,topo,ranks,config,pmi,pmix,slurm}/**"]
          deny:
            - pkg: github.com/tutti/tutti
          allow: [github.com/tutti/tutti/internal/fault, github.com/tutti/tutti/internal/textfile]
          list-mode: lax
        memory:
          files: ["!$test", "${config-path}/internal/{mpool,dial}/**"]
          deny:
            - pkg: github.com/tutti/tutti/internal/bootstrap
            - pkg: github.com/tutti/tutti/internal/node
            - pkg: github.com/tutti/tutti/internal/coll
            - pkg: github.com/tutti/tutti/internal/transport
        node:
          files: ["!$test", "${config-path}/internal/{bootstrap,node}/**"]
          deny:
            - pkg: github.com/tutti/tutti/internal/bootstrap
            - pkg: github.com/tutti/tutti/internal/node
            - pkg: github.com/tutti/tutti/internal/coll
            - pkg: github.com/tutti/tutti/internal/transport
        transport:
          files: ["!$test", "${config-path}/internal/transport/**"]
          deny:
            - pkg: github.com/tutti/tutti/internal/coll
        coll:
          files: ["!$test", "${config-path}/internal/coll/*.go"]
          deny:
            - pkg: github.com/tutti/tutti/internal/coll/
            - pkg: github.com/tutti/tutti/internal/transport
        algorithms: # are pure functions
          files: ["!$test", "${config-path}/internal/coll/{plan,sm,tuned,hier,planner}/**"]
          deny:
            - pkg: github.com/tutti/tutti/internal/coll/board
            - pkg: github.com/tutti/tutti/internal/coll/executor
            - pkg: github.com/tutti/tutti/internal/node
            - pkg: github.com/tutti/tutti/internal/transport
        execution: # knows no algorithm
          files: ["!$test", "${config-path}/internal/coll/{board,executor}/**"]
          deny:
            - pkg: github.com/tutti/tutti/internal/coll/hier
            - pkg: github.com/tutti/tutti/internal/coll/planner
            - pkg: github.com/tutti/tutti/internal/coll/sm
            - pkg: github.com/tutti/tutti/internal/coll/tuned
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
