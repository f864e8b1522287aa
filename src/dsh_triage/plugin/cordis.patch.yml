- insert:
    - id: dsh-triage
      name: dsh-triage
