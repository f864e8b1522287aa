- insert:
  - id: dsh-triage
    name: ./dsh-triage.mjs
    config:
      python: /opt/dsh-triage/bin/python
      enabled: true
      restoreDelayMs: 2000
