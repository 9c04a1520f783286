setup:
  - book_room: {when: tomorrow 2pm, room: B202}
turns:
  - user: Book B202 tomorrow at 2pm
    model:
      - book_room: {when: tomorrow at 2pm, room: B202}
    expect:
      calls:
        - {tool: book_room, args: {room: B202}, status: error, message: is taken}
      changes: []
      answer: B202
