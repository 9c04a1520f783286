version: 1
name: A room with every constraint, and the weather
tags: [rooms]
now: 2027-03-10T09:00
timezone: UTC
files:
  li.ics: |
    BEGIN:VCALENDAR
    BEGIN:VEVENT
    UID:leads@office.example
    DTSTART:20270304T120000
    DTEND:20270304T143000
    RRULE:FREQ=WEEKLY
    END:VEVENT
    END:VCALENDAR
setup:
  - import: {file: li.ics, person: Director Li}
turns:
  - user: >-
      Find a room for 15 with a projector, near the pantry, tomorrow afternoon,
      when Director Li is free, and tell me if I need an umbrella
    returns:
      check_weather:
        summary: "Take an umbrella: up to 85% chance of rain (a made-up forecast)."
        umbrella: true
        stale: false
    model:
      - together:
          - find_rooms:
              when: tomorrow afternoon
              people: 15
              features: [projector]
              near: pantry
              attendees: [Director Li]
          - check_weather: {when: tomorrow afternoon}
      - say: B202 and Director Li are both free tomorrow, 14:30-15:30. Take an umbrella.
    expect:
      find_rooms:
        rooms: [{room: B202, start: "2027-03-11T14:30:00+00:00"}]
      check_weather: {umbrella: true}
