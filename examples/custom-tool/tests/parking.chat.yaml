defaults:
  settings: {parking: {spaces: [P1, P2, P3, P4]}}
  setup: [assign_space: {space: P1, plate: XY-999}]
---
name: reserves the first free space, and undo gives it back
turns:
  - user: Reserve a space for AB-123
    model:
      - reserve_space: {plate: AB-123}
    approve: true
    expect:
      reserve_space: {space: P2}
  - user: What is free?
    setup: [undo: {}]
    model:
      - free_spaces: {}
    expect:
      free_spaces: {free: [P2, P3, P4]}
---
name: refuses a space that is taken
turns:
  - user: Park AB-123 in p1
    model:
      - reserve_space: {plate: AB-123, space: p1}
    expect:
      calls:
        - {tool: reserve_space, status: error, message: p1 is not a free space}
      changes: []
