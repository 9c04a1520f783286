version: 1
now: 2027-03-10T09:00
timezone: UTC
turns:
  - user: Book a room for 12 tomorrow 2-3pm
    model:
      - book_room: {when: tomorrow 2-3pm, people: 12}
      - say: B202 is yours tomorrow, 14:00-15:00.
    approve: true
    expect:
      book_room: {room: B202, start: "2027-03-11T14:00:00+00:00"}
