# Accuracy scripts for tuning: the two thirds of each tag that are not in held-out.chat.yaml.
#
# The requests and their expected outcomes are model-labelled: a language model wrote them, without
# seeing agentkit's prompts or tool examples. `agentkit replay` proves that each can be met.
defaults:
  now: 2027-03-10T09:00
  files:
    README.md: |
      # Lantern
      Lantern sends invoices to customers.
      Install it with make install.
      The maintainer is Priya Nair.
    config.ini: |
      [server]
      host = localhost
      port = 8080
      debug = true
      timeout = 30
    todo.txt: |
      renew the domain
      call the accountant
    draft.txt: |
      Dear team, we will recieve the new laptops on Monday.
    old_notes.txt: |
      Ideas from last year.
    scratch.tmp: |
      junk
    docs/meeting.md: |
      The team agreed to launch on 2 April. Marta owns the pricing page. Hiring is paused until summer. The budget was cut by a tenth.
    docs/incident.md: |
      Checkout was down for 40 minutes on 3 March because a certificate expired. Omar renewed it. Renewal is now automatic.
    docs/api.md: |
      # Invoices API

      ## GET /invoices

      List invoices.

      ## POST /invoices

      Create an invoice.
    src/main.py: |
      from billing import charge

      # TODO: handle refunds
      charge(42)
    src/billing.py: |
      def charge(amount):
          # FIXME: rounding
          return amount * 1.2
    sales.csv: |
      date,region,product,units,revenue
      2027-01-12,north,desk,4,120
      2027-01-20,south,chair,10,85
      2027-02-03,north,lamp,7,31
      2027-02-17,west,desk,2,60
      2027-02-25,south,shelf,16,242
    staff.csv: |
      name,team,age
      Ana,support,31
      Bo,design,45
      Chen,support,26
      Dev,finance,38
    logs/db.log: |
      02:00 INFO backup started
      02:09 WARN slow query on orders
      02:15 INFO backup finished
    logs/app.log: |
      08:01 INFO started
      08:14 ERROR payment gateway refused
      08:20 INFO retrying
      08:31 ERROR disk full
      08:40 INFO cleanup ran
      08:55 INFO healthy again
  setup: # BK-1001 to BK-1003
    - book_room: {when: tomorrow 10-11am, room: B202, title: Design review}
    - book_room: {when: friday 2-3pm, room: A101, title: Sprint retro}
    - book_room: {when: today 3-4pm, room: C303, title: Vendor call}
---
name: list everything
tags: [one-step]
turns:
  - user: whats in this folder
    model:
      - list_files: {}
    expect:
      answer: [README.md, todo.txt, sales.csv]
---
name: ls a folder
tags: [one-step]
turns:
  - user: ls docs/
    model:
      - list_files: {directory: docs}
    expect:
      list_files: {files: [{path: docs/api.md}, {path: docs/incident.md}, {path: docs/meeting.md}]}
---
name: list csv files
tags: [one-step]
turns:
  - user: Do we have any CSV files lying around?
    model:
      - list_files: {pattern: '*.csv'}
    expect:
      list_files: {files: [{path: staff.csv}, {path: sales.csv}]}
---
name: list python files
tags: [one-step]
turns:
  - user: new to this repo, gimme the names of the python files
    model:
      - list_files: {pattern: '*.py'}
    expect:
      list_files: {files: [{path: src/billing.py}, {path: src/main.py}]}
---
name: cat
tags: [one-step]
turns:
  - user: cat config.ini
    model:
      - read_file: {path: config.ini}
    expect:
      read_file: {path: config.ini, text: "[server]\nhost = localhost\nport = 8080\ndebug = true\ntimeout = 30\n"}
---
name: open the readme
tags: [one-step]
turns:
  - user: could you pull up the readme for me please
    model:
      - read_file: {path: README.md}
    expect:
      read_file: {path: README.md, text: "# Lantern\nLantern sends invoices to customers.\nInstall it with make install.\nThe maintainer is Priya Nair.\n"}
---
name: tail
tags: [one-step]
turns:
  - user: tail -n 2 logs/app.log
    model:
      - read_file: {path: logs/app.log, tail: 2}
    expect:
      read_file: {path: logs/app.log, text: "08:40 INFO cleanup ran\n08:55 INFO healthy again\n"}
---
name: first lines
tags: [one-step]
turns:
  - user: just the first 3 lines of logs/app.log
    model:
      - read_file: {path: logs/app.log, lines: 3}
    expect:
      read_file: {path: logs/app.log, text: "08:01 INFO started\n08:14 ERROR payment gateway refused\n08:20 INFO retrying\n"}
---
name: newest log
tags: [one-step]
turns:
  - user: something broke this morning. show me the most recent log file
    model:
      - read_file: {path: '*.log'}
    expect:
      read_file: {path: logs/app.log, text: "08:01 INFO started\n08:14 ERROR payment gateway refused\n08:20 INFO retrying\n08:31 ERROR disk full\n08:40 INFO cleanup ran\n08:55 INFO healthy again\n"}
---
name: read with a typo
tags: [one-step]
turns:
  - user: waht does todo.txt say
    model:
      - read_file: {path: todo.txt}
    expect:
      read_file: {path: todo.txt, text: "renew the domain\ncall the accountant\n"}
---
name: errors in logs
tags: [one-step]
turns:
  - user: any ERROR lines in the logs?
    model:
      - search_files: {pattern: ERROR, directory: logs}
    expect:
      answer: [gateway refused, disk full]
---
name: who is mentioned where
tags: [one-step]
turns:
  - user: I can't remember which file mentions Marta, can you find it
    model:
      - search_files: {pattern: Marta}
    expect:
      search_files: {matches: ['...', {path: <any>meeting.md}, '...']}
---
name: search, Chinese
tags: [one-step]
turns:
  - user: 帮我找一下哪个文件里有 FIXME
    model:
      - search_files: {pattern: FIXME}
    expect:
      search_files: {matches: ['...', {path: <any>billing.py}, '...']}
---
name: gist of an incident
tags: [one-step]
turns:
  - user: I've got a call in five minutes and no time to read docs/incident.md, give me the gist
    model:
      - summarize_text: {path: docs/incident.md}
        model: [{say: An expired certificate took checkout down for 40 minutes.}]
    expect:
      summarize_text: {path: docs/incident.md}
---
name: summarise a log
tags: [one-step]
turns:
  - user: Would you mind summarising logs/db.log?
    model:
      - summarize_text: {path: logs/db.log}
        model: [{say: 'The backup finished, with one slow query.'}]
    expect:
      summarize_text: {path: logs/db.log}
---
name: sum up the readme
tags: [one-step]
turns:
  - user: sum up README.md in a sentence
    model:
      - summarize_text: {path: README.md}
        model: [{say: Lantern sends invoices.}]
    expect:
      summarize_text: {path: README.md}
---
name: summarise, Chinese
tags: [one-step]
turns:
  - user: 总结一下 docs/incident.md
    model:
      - summarize_text: {path: docs/incident.md}
        model: [{say: 证书过期导致结账中断 40 分钟。}]
    expect:
      summarize_text: {path: docs/incident.md}
---
name: echo into a file
tags: [one-step]
turns:
  - user: echo "3.11" > version.txt
    model:
      - write_file: {path: version.txt, text: '3.11'}
    approve: true
    expect:
      files: {version.txt: 3.11<any>}
---
name: append a line
tags: [one-step]
turns:
  - user: add "order toner" to the end of todo.txt
    model:
      - write_file: {path: todo.txt, text: order toner, append: true}
    approve: true
    expect:
      files: {todo.txt: "renew the domain\ncall the accountant\norder toner\n"}
---
name: save a note
tags: [one-step]
turns:
  - user: 'pls save this as notes/door.txt: the code is 4471'
    model:
      - write_file: {path: notes/door.txt, text: the code is 4471}
    approve: true
    expect:
      files: {notes/door.txt: the code is 4471<any>}
---
name: replace a name
tags: [one-step]
turns:
  - user: Priya has left. Replace Priya Nair with Tom Weber in README.md
    model:
      - edit_file: {path: README.md, old: Priya Nair, new: Tom Weber}
    approve: true
    expect:
      files: {README.md: "# Lantern\nLantern sends invoices to customers.\nInstall it with make install.\nThe maintainer is Tom Weber.\n"}
---
name: rename, Chinese
tags: [one-step]
turns:
  - user: 把 todo.txt 改名为 tasks.txt
    model:
      - move_file: {path: todo.txt, to: tasks.txt}
    approve: true
    expect:
      files: {todo.txt: null, tasks.txt: "renew the domain\ncall the accountant\n"}
---
name: rm
tags: [one-step]
turns:
  - user: rm scratch.tmp
    model:
      - delete_file: {path: scratch.tmp}
    approve: true
    expect:
      files: {scratch.tmp: null}
---
name: get rid of a file
tags: [one-step]
turns:
  - user: we don't need old_notes.txt anymore, get rid of it
    model:
      - delete_file: {path: old_notes.txt}
    approve: true
    expect:
      files: {old_notes.txt: null}
---
name: delete politely
tags: [one-step]
turns:
  - user: Can you delete logs/db.log for me? Thanks
    model:
      - delete_file: {path: logs/db.log}
    approve: true
    expect:
      files: {logs/db.log: null}
---
name: run git
tags: [one-step]
turns:
  - user: run git status
    model:
      - run_command: {command: git status}
    approve: true
    returns:
      run_command: {command: git status, exit_code: 0, output: 'nothing to commit, working tree clean'}
    expect:
      calls:
        - {tool: run_command, args: {command: git status}}
---
name: run the tests
tags: [one-step]
turns:
  - user: just changed billing, kick off `pytest -q` for me
    model:
      - run_command: {command: pytest -q}
    approve: true
    returns:
      run_command: {command: pytest -q, exit_code: 0, output: 4 passed}
    expect:
      calls:
        - {tool: run_command, args: {command: pytest -q}}
---
name: total of a column
tags: [one-step]
turns:
  - user: total revenue in sales.csv?
    model:
      - query_table: {path: sales.csv, sql: select sum(revenue) from data}
    expect:
      query_table: {rows: [['...', 538, '...']]}
---
name: filtered sum
tags: [one-step]
turns:
  - user: From sales.csv, how many units did the south region sell altogether?
    model:
      - query_table: {path: sales.csv, sql: select sum(units) from data where region = 'south'}
    expect:
      query_table: {rows: [['...', 26, '...']]}
---
name: report
tags: [one-step]
turns:
  - user: boss wants a report on sales.csv, can u put one together
    model:
      - make_report: {path: sales.csv}
    approve: true
    expect:
      make_report: {figures: {source: sales.csv}}
---
name: docs to Postman
tags: [one-step]
turns:
  - user: turn docs/api.md into a postman collection, save as invoices.json
    model:
      - convert_api_docs: {path: docs/api.md, output: invoices.json}
    approve: true
    expect:
      convert_api_docs: {path: invoices.json, endpoints: [GET /invoices, POST /invoices]}
---
name: docs for QA
tags: [one-step]
turns:
  - user: QA wants to try our endpoints in Postman. Could you convert docs/api.md for them?
    model:
      - convert_api_docs: {path: docs/api.md}
    approve: true
    expect:
      convert_api_docs: {endpoints: [GET /invoices, POST /invoices]}
---
name: the time
tags: [one-step]
turns:
  - user: time?
    model:
      - get_time_info: {}
    expect:
      answer: '9:00'
---
name: weekday of a date
tags: [one-step]
turns:
  - user: what day of the week is april 15th
    model:
      - get_time_info: {when: april 15th}
    expect:
      answer: Thu
---
name: today, Chinese
tags: [one-step]
turns:
  - user: 今天几号？
    model:
      - get_time_info: {when: 今天}
    expect:
      answer: '10'
---
name: weather in a city
tags: [one-step]
turns:
  - user: weather lisbon
    model:
      - check_weather: {city: lisbon}
    returns:
      check_weather: {summary: 'Take an umbrella: 80% chance of rain, 6 to 11 °C.', umbrella: true, stale: false}
    expect:
      calls:
        - {tool: check_weather, args: {city: <any>isbon<any>}}
---
name: rain tomorrow
tags: [one-step]
turns:
  - user: Is it going to rain in Glasgow tomorrow?
    model:
      - check_weather: {city: Glasgow, when: tomorrow}
    returns:
      check_weather: {summary: 'Take an umbrella: 80% chance of rain, 6 to 11 °C.', umbrella: true, stale: false}
    expect:
      calls:
        - {tool: check_weather, args: {city: <any>lasgow<any>, when: <any>}}
---
name: weather for a trip
tags: [one-step]
turns:
  - user: flying to denver on friday, how cold will it be there
    model:
      - check_weather: {city: denver, when: friday}
    returns:
      check_weather: {summary: 'Take an umbrella: 80% chance of rain, 6 to 11 °C.', umbrella: true, stale: false}
    expect:
      calls:
        - {tool: check_weather, args: {city: <any>enver<any>, when: <any>}}
---
name: weather, Chinese
tags: [one-step]
turns:
  - user: 明天出门要带伞吗
    model:
      - check_weather: {when: 明天}
    returns:
      check_weather: {summary: 'Take an umbrella: 80% chance of rain, 6 to 11 °C.', umbrella: true, stale: false}
    expect:
      calls:
        - {tool: check_weather, args: {when: <any>}}
---
name: rooms for a crowd
tags: [one-step]
turns:
  - user: Which rooms could fit 15 people on Friday at 11am?
    model:
      - find_rooms: {when: Friday at 11am, people: 15}
    expect:
      find_rooms: {rooms: [{room: B202, start: '2027-03-12T11:00'}]}
---
name: rooms with a whiteboard
tags: [one-step]
turns:
  - user: whats available with a whiteboard today at 2pm
    model:
      - find_rooms: {when: today at 2pm, features: [whiteboard]}
    expect:
      find_rooms: {rooms: [{room: A101, start: '2027-03-10T14:00'}]}
---
name: rooms near the pantry
tags: [one-step]
turns:
  - user: are there any free rooms near the pantry monday 9am
    model:
      - find_rooms: {when: monday 9am, near: pantry}
    expect:
      find_rooms: {rooms: [{room: B202, start: '2027-03-15T09:00'}, '...']}
---
name: rooms with a typo
tags: [one-step]
turns:
  - user: wich meeting rooms are open friday 2-3pm
    model:
      - find_rooms: {when: friday 2-3pm}
    expect:
      find_rooms: {rooms: [{room: C303, start: '2027-03-12T14:00'}, {room: B202}]}
---
name: free rooms, Chinese
tags: [one-step]
turns:
  - user: 明天下午3点有哪些会议室空着？
    model:
      - find_rooms: {when: 明天下午3点}
    expect:
      find_rooms: {rooms: [{room: C303, start: '2027-03-11T15:00'}, {room: A101}, {room: B202}]}
---
name: book by feature
tags: [one-step]
turns:
  - user: Could you reserve a room with a projector for Monday at 3pm?
    model:
      - book_room: {when: Monday at 3pm, features: [projector]}
    approve: true
    expect:
      book_room: {room: B202, start: '2027-03-15T15:00', end: '2027-03-15T16:00'}
---
name: book with a title
tags: [one-step]
turns:
  - user: Put "Budget planning" in B202 on March 16 from 1 to 3pm
    model:
      - book_room: {when: March 16 from 1 to 3pm, room: B202, title: Budget planning}
    approve: true
    expect:
      book_room: {room: B202, start: '2027-03-16T13:00', end: '2027-03-16T15:00', summary: <any>udget planning<any>}
---
name: book after context
tags: [one-step]
turns:
  - user: a candidate is coming in for an interview and there'll be 8 of us. book somewhere tomorrow at 4pm
    model:
      - book_room: {when: tomorrow at 4pm, people: 8}
    approve: true
    expect:
      book_room: {room: A101, start: '2027-03-11T16:00', end: '2027-03-11T17:00'}
---
name: book with typos
tags: [one-step]
turns:
  - user: resrve b202 fri 4-5pm plz
    model:
      - book_room: {when: fri 4-5pm, room: b202}
    approve: true
    expect:
      book_room: {room: B202, start: '2027-03-12T16:00', end: '2027-03-12T17:00'}
---
name: book, Chinese
tags: [one-step]
turns:
  - user: 帮我订明天下午2点到4点的会议室，12个人
    model:
      - book_room: {when: 明天下午2点到4点, people: 12}
    approve: true
    expect:
      book_room: {room: B202, start: '2027-03-11T14:00', end: '2027-03-11T16:00'}
---
name: bookings tomorrow
tags: [one-step]
turns:
  - user: show tomorrows bookings
    model:
      - list_bookings: {when: tomorrow}
    expect:
      list_bookings: {bookings: [{id: BK-1001}]}
---
name: bookings of a room
tags: [one-step]
turns:
  - user: Can I see the reservations for A101?
    model:
      - list_bookings: {room: A101}
    expect:
      list_bookings: {bookings: [{id: BK-1002}]}
---
name: bookings, Chinese
tags: [one-step]
turns:
  - user: 查一下周五的会议室预订
    model:
      - list_bookings: {when: 周五}
    expect:
      list_bookings: {bookings: [{id: BK-1002}]}
---
name: change a booking's room
tags: [one-step]
turns:
  - user: more people are coming than I thought, switch bk-1002 over to B202
    model:
      - move_booking: {id: BK-1002, room: B202}
    approve: true
    expect:
      move_booking: {id: BK-1002, room: B202, start: '2027-03-12T14:00'}
---
name: cancel after context
tags: [one-step]
turns:
  - user: vendor bailed on us so BK-1003 can go, drop it
    model:
      - cancel_booking: {id: BK-1003}
    approve: true
    expect:
      cancel_booking: {id: BK-1003}
---
name: cancel, Chinese
tags: [one-step]
turns:
  - user: 取消预订 BK-1001
    model:
      - cancel_booking: {id: BK-1001}
    approve: true
    expect:
      cancel_booking: {id: BK-1001}
---
name: cpu of a service
tags: [one-step]
turns:
  - user: api cpu?
    model:
      - get_metrics: {service: api}
    expect:
      get_metrics: {services: ['...', {service: api}, '...']}
---
name: replica count
tags: [one-step]
turns:
  - user: How many replicas is worker running right now?
    model:
      - get_metrics: {service: worker}
    expect:
      get_metrics: {services: ['...', {service: worker}, '...']}
---
name: error rate
tags: [one-step]
turns:
  - user: customers are moaning about 500s, whats the error rate on web
    model:
      - get_metrics: {service: web}
    expect:
      get_metrics: {services: ['...', {service: web}, '...']}
---
name: add replicas
tags: [one-step]
turns:
  - user: add 2 more replicas to api
    model:
      - scale_service: {service: api, by: 2}
    approve: true
    expect:
      scale_service: {service: api, replicas: 6}
---
name: kubectl scale
tags: [one-step]
turns:
  - user: scale deploy/worker --replicas=4
    model:
      - scale_service: {service: worker, replicas: 4}
    approve: true
    expect:
      scale_service: {service: worker, replicas: 4}
---
name: scale in words
tags: [one-step]
turns:
  - user: Big promo starts at noon. Could you bump the API up to six replicas?
    model:
      - scale_service: {service: api, replicas: 6}
    approve: true
    expect:
      scale_service: {service: api, replicas: 6}
---
name: scale down with a typo
tags: [one-step]
turns:
  - user: sclae api down to 3
    model:
      - scale_service: {service: api, replicas: 3}
    approve: true
    expect:
      scale_service: {service: api, replicas: 3}
---
name: scale, Chinese
tags: [one-step]
turns:
  - user: 把 worker 扩容到 3 个副本
    model:
      - scale_service: {service: worker, replicas: 3}
    approve: true
    expect:
      scale_service: {service: worker, replicas: 3}
---
name: bounce
tags: [one-step]
turns:
  - user: bounce the api
    model:
      - restart_service: {service: api}
    approve: true
    expect:
      restart_service: {service: api}
---
name: systemctl restart
tags: [one-step]
turns:
  - user: sudo restart web
    model:
      - restart_service: {service: web}
    approve: true
    expect:
      restart_service: {service: web}
---
name: back to the primary
tags: [one-step]
setup:
  - switch_to_backup: {service: api}
turns:
  - user: primary is fixed, send api traffic back to it
    model:
      - switch_to_backup: {service: api, back: true}
    approve: true
    expect:
      switch_to_backup: {service: api, summary: <any>primary<any>}
---
name: remember a preference
tags: [one-step]
turns:
  - user: remember i prefer morning meetings
    model:
      - remember: {fact: I prefer morning meetings}
    approve: true
    expect:
      remember: {memories: [{text: <any>morning<any>}]}
---
name: keep in mind
tags: [one-step]
turns:
  - user: For future reference, our staging host is called bluefin. Keep that in mind.
    model:
      - remember: {fact: Our staging host is called bluefin}
    approve: true
    expect:
      remember: {memories: [{text: <any>luefin<any>}]}
---
name: recall a fact
tags: [one-step]
setup:
  - remember: {fact: My parking spot is P47}
  - remember: {fact: My manager is Ingrid}
  - remember: {fact: I am allergic to peanuts}
turns:
  - user: what did i tell you my parking spot was
    model:
      - recall: {query: parking spot}
    expect:
      answer: P47
---
name: recall everything
tags: [one-step]
setup:
  - remember: {fact: My parking spot is P47}
  - remember: {fact: My manager is Ingrid}
  - remember: {fact: I am allergic to peanuts}
turns:
  - user: What do you remember about me?
    model:
      - recall: {}
    expect:
      answer: [P47, Ingrid, peanuts]
---
name: forget a fact
tags: [one-step]
setup:
  - remember: {fact: My parking spot is P47}
  - remember: {fact: My manager is Ingrid}
  - remember: {fact: I am allergic to peanuts}
turns:
  - user: forget the thing about my parking spot
    model:
      - forget: {id: parking spot}
    approve: true
    expect:
      forget: {memories: [{text: <any>P47<any>}]}
---
name: forget after context
tags: [one-step]
setup:
  - remember: {fact: My parking spot is P47}
  - remember: {fact: My manager is Ingrid}
  - remember: {fact: I am allergic to peanuts}
turns:
  - user: i changed teams, so wipe that memory about Ingrid
    model:
      - forget: {id: Ingrid}
    approve: true
    expect:
      forget: {memories: [{text: <any>Ingrid<any>}]}
---
name: restart, then check
tags: [follow-up]
turns:
  - user: restart api then show me its metrics
    model:
      - restart_service: {service: api}
      - get_metrics: {service: api}
    approve: true
    expect:
      restart_service: {service: api}
      get_metrics: {services: ['...', {service: api}, '...']}
---
name: restart two services
tags: [follow-up]
turns:
  - user: pls reboot both web and worker
    model:
      - restart_service: {service: web}
      - restart_service: {service: worker}
    approve: true
    expect:
      calls:
        - {tool: restart_service, result: {service: web}}
        - {tool: restart_service, result: {service: worker}}
---
name: fail over and scale
tags: [follow-up]
turns:
  - user: We're having an outage. Switch api to its backup and add 2 replicas to web.
    model:
      - switch_to_backup: {service: api}
      - scale_service: {service: web, by: 2}
    approve: true
    expect:
      switch_to_backup: {service: api, summary: <any>to its backup<any>}
      scale_service: {service: web, replicas: 5}
---
name: cancel two
tags: [follow-up]
turns:
  - user: im off sick, cancel BK-1001 and BK-1003
    model:
      - cancel_booking: {id: BK-1001}
      - cancel_booking: {id: BK-1003}
    approve: true
    expect:
      calls:
        - {tool: cancel_booking, result: {id: BK-1001}}
        - {tool: cancel_booking, result: {id: BK-1003}}
---
name: move and list
tags: [follow-up]
turns:
  - user: Move BK-1003 to 5pm, and then list all my bookings please
    model:
      - move_booking: {id: BK-1003, when: 5pm}
      - list_bookings: {}
    approve: true
    expect:
      move_booking: {id: BK-1003, room: C303, start: '2027-03-10T17:00'}
      list_bookings: {bookings: [{id: BK-1003}, {id: BK-1001}, {id: BK-1002}]}
---
name: two shell commands
tags: [follow-up]
turns:
  - user: rm scratch.tmp && mv draft.txt final.txt
    model:
      - delete_file: {path: scratch.tmp}
      - move_file: {path: draft.txt, to: final.txt}
    approve: true
    expect:
      files: {scratch.tmp: null, draft.txt: null, final.txt: "Dear team, we will recieve the new laptops on Monday.\n"}
---
name: read two files
tags: [follow-up]
turns:
  - user: show me todo.txt and config.ini
    model:
      - read_file: {path: todo.txt}
      - read_file: {path: config.ini}
    expect:
      calls:
        - {tool: read_file, result: {path: todo.txt, text: "renew the domain\ncall the accountant\n"}}
        - {tool: read_file, result: {path: config.ini, text: "[server]\nhost = localhost\nport = 8080\ndebug = true\ntimeout = 30\n"}}
---
name: edit and restart
tags: [follow-up]
turns:
  - user: change timeout = 30 to timeout = 60 in config.ini, after that restart web
    model:
      - edit_file: {path: config.ini, old: timeout = 30, new: timeout = 60}
      - restart_service: {service: web}
    approve: true
    expect:
      restart_service: {service: web}
      files: {config.ini: "[server]\nhost = localhost\nport = 8080\ndebug = true\ntimeout = 60\n"}
---
name: summarise and book
tags: [follow-up]
turns:
  - user: Summarize docs/meeting.md and reserve A101 for Friday at 10am so we can discuss it
    model:
      - summarize_text: {path: docs/meeting.md}
        model: [{say: Launch is on 2 April.}]
      - book_room: {when: Friday at 10am, room: A101}
    approve: true
    expect:
      summarize_text: {path: docs/meeting.md}
      book_room: {room: A101, start: '2027-03-12T10:00', end: '2027-03-12T11:00'}
---
name: list and delete
tags: [follow-up]
turns:
  - user: list whats in src, oh and delete old_notes.txt
    model:
      - list_files: {directory: src}
      - delete_file: {path: old_notes.txt}
    approve: true
    expect:
      list_files: {files: [{path: src/billing.py}, {path: src/main.py}]}
      files: {old_notes.txt: null}
---
name: append and cancel
tags: [follow-up]
turns:
  - user: cancel BK-1003; add "rebook vendor" to todo.txt
    model:
      - cancel_booking: {id: BK-1003}
      - write_file: {path: todo.txt, text: rebook vendor, append: true}
    approve: true
    expect:
      cancel_booking: {id: BK-1003}
      files: {todo.txt: "renew the domain\ncall the accountant\nrebook vendor\n"}
---
name: query and report
tags: [follow-up]
turns:
  - user: whats the total units in sales.csv? then make a report of it
    model:
      - query_table: {path: sales.csv, sql: select sum(units) from data}
      - make_report: {path: sales.csv}
    approve: true
    expect:
      query_table: {rows: [['...', 39, '...']]}
      make_report: {figures: {source: sales.csv}}
---
name: time and weather
tags: [follow-up]
turns:
  - user: morning! what time is it and hows the weather in Madrid
    model:
      - together:
          - get_time_info: {}
          - check_weather: {city: Madrid}
    returns:
      check_weather: {summary: 'Take an umbrella: 80% chance of rain, 6 to 11 °C.', umbrella: true, stale: false}
    expect:
      answer: '9:00'
      calls:
        - {tool: check_weather, args: {city: <any>adrid<any>}}
---
name: restart and scale, Chinese
tags: [follow-up]
turns:
  - user: 重启 web，然后把 api 缩到 3 个副本
    model:
      - restart_service: {service: web}
      - scale_service: {service: api, replicas: 3}
    approve: true
    expect:
      restart_service: {service: web}
      scale_service: {service: api, replicas: 3}
---
name: delete and read, Chinese
tags: [follow-up]
turns:
  - user: 删掉 scratch.tmp，再给我看看 todo.txt 的内容
    model:
      - delete_file: {path: scratch.tmp}
      - read_file: {path: todo.txt}
    approve: true
    expect:
      read_file: {path: todo.txt, text: "renew the domain\ncall the accountant\n"}
      files: {scratch.tmp: null}
---
name: no longer needed
tags: [follow-up]
turns:
  - user: book B202 today at 4pm
    model:
      - book_room: {when: today at 4pm, room: B202}
    approve: true
    expect:
      book_room: {room: B202, start: '2027-03-10T16:00', end: '2027-03-10T17:00', id: BK-1004}
  - user: nvm, meeting's off, we dont need the room
    model:
      - cancel_booking: {id: BK-1004}
    approve: true
    expect:
      cancel_booking: {id: BK-1004}
---
name: move it, Chinese
tags: [follow-up]
turns:
  - user: 预订 A101，明天上午9点
    model:
      - book_room: {when: 明天上午9点, room: A101}
    approve: true
    expect:
      book_room: {room: A101, start: '2027-03-11T09:00', end: '2027-03-11T10:00', id: BK-1004}
  - user: 改到下午3点吧
    model:
      - move_booking: {id: BK-1004, when: 下午3点}
    approve: true
    expect:
      move_booking: {id: BK-1004, room: A101, start: '2027-03-11T15:00'}
---
name: book what was found
tags: [follow-up]
turns:
  - user: find a room for 15 people tomorrow at 3pm
    model:
      - find_rooms: {when: tomorrow at 3pm, people: 15}
    expect:
      find_rooms: {rooms: [{room: B202, start: '2027-03-11T15:00'}]}
  - user: great, book it
    model:
      - book_room: {when: tomorrow at 3pm, room: B202}
    approve: true
    expect:
      book_room: {room: B202, start: '2027-03-11T15:00', end: '2027-03-11T16:00'}
---
name: take one of them
tags: [follow-up]
turns:
  - user: which rooms are free friday at 10am
    model:
      - find_rooms: {when: friday at 10am}
    expect:
      find_rooms: {rooms: [{room: C303, start: '2027-03-12T10:00'}, {room: A101}, {room: B202}]}
  - user: ill take A101
    model:
      - book_room: {when: friday at 10am, room: A101}
    approve: true
    expect:
      book_room: {room: A101, start: '2027-03-12T10:00', end: '2027-03-12T11:00'}
---
name: cancel what was listed
tags: [follow-up]
turns:
  - user: list the bookings for friday
    model:
      - list_bookings: {when: friday}
    expect:
      list_bookings: {bookings: [{id: BK-1002}]}
  - user: cancel that one pls
    model:
      - cancel_booking: {id: BK-1002}
    approve: true
    expect:
      cancel_booking: {id: BK-1002}
---
name: scale it
tags: [follow-up]
turns:
  - user: show metrics for worker
    model:
      - get_metrics: {service: worker}
    expect:
      get_metrics: {services: ['...', {service: worker}, '...']}
  - user: ok give it 2 more
    model:
      - scale_service: {service: worker, by: 2}
    approve: true
    expect:
      scale_service: {service: worker, replicas: 4}
---
name: another total
tags: [follow-up]
turns:
  - user: scale web to 5 replicas
    model:
      - scale_service: {service: web, replicas: 5}
    approve: true
    expect:
      scale_service: {service: web, replicas: 5}
  - user: actually make that 6
    model:
      - scale_service: {service: web, replicas: 6}
    approve: true
    expect:
      scale_service: {service: web, replicas: 6}
---
name: same for another
tags: [follow-up]
turns:
  - user: restart worker
    model:
      - restart_service: {service: worker}
    approve: true
    expect:
      restart_service: {service: worker}
  - user: same for web
    model:
      - restart_service: {service: web}
    approve: true
    expect:
      restart_service: {service: web}
---
name: scale it back
tags: [follow-up]
turns:
  - user: scale api to 6 replicas
    model:
      - scale_service: {service: api, replicas: 6}
    approve: true
    expect:
      scale_service: {service: api, replicas: 6}
  - user: false alarm, put it back to what it was
    model:
      - scale_service: {service: api, replicas: 4}
    approve: true
    expect:
      scale_service: {service: api, replicas: 4}
---
name: switch it back
tags: [follow-up]
turns:
  - user: switch web to its backup
    model:
      - switch_to_backup: {service: web}
    approve: true
    expect:
      switch_to_backup: {service: web, summary: <any>to its backup<any>}
  - user: all good now, switch it back
    model:
      - switch_to_backup: {service: web, back: true}
    approve: true
    expect:
      switch_to_backup: {service: web, summary: <any>primary<any>}
---
name: and another, Chinese
tags: [follow-up]
turns:
  - user: 查看 web 的指标
    model:
      - get_metrics: {service: web}
    expect:
      get_metrics: {services: ['...', {service: web}, '...']}
  - user: 那 worker 呢？
    model:
      - get_metrics: {service: worker}
    expect:
      get_metrics: {services: ['...', {service: worker}, '...']}
---
name: delete what was read
tags: [follow-up]
turns:
  - user: read old_notes.txt
    model:
      - read_file: {path: old_notes.txt}
    expect:
      read_file: {path: old_notes.txt, text: "Ideas from last year.\n"}
  - user: yeah thats useless, bin it
    model:
      - delete_file: {path: old_notes.txt}
    approve: true
    expect:
      files: {old_notes.txt: null}
---
name: rename what was written
tags: [follow-up]
turns:
  - user: write "buy milk" to list.txt
    model:
      - write_file: {path: list.txt, text: buy milk}
    approve: true
    expect:
      files: {list.txt: buy milk<any>}
  - user: Could you rename it to shopping.txt?
    model:
      - move_file: {path: list.txt, to: shopping.txt}
    approve: true
    expect:
      files: {list.txt: null, shopping.txt: buy milk<any>}
---
name: add to what was read
tags: [follow-up]
turns:
  - user: read todo.txt
    model:
      - read_file: {path: todo.txt}
    expect:
      read_file: {path: todo.txt, text: "renew the domain\ncall the accountant\n"}
  - user: add "pay rent" at the bottom
    model:
      - write_file: {path: todo.txt, text: pay rent, append: true}
    approve: true
    expect:
      files: {todo.txt: "renew the domain\ncall the accountant\npay rent\n"}
---
name: another city
tags: [follow-up]
turns:
  - user: what is the weather in Vienna
    model:
      - check_weather: {city: Vienna}
    returns:
      check_weather: {summary: 'Take an umbrella: 80% chance of rain, 6 to 11 °C.', umbrella: true, stale: false}
    expect:
      calls:
        - {tool: check_weather, args: {city: <any>ienna<any>}}
  - user: and prague?
    model:
      - check_weather: {city: prague}
    returns:
      check_weather: {summary: 'Take an umbrella: 80% chance of rain, 6 to 11 °C.', umbrella: true, stale: false}
    expect:
      calls:
        - {tool: check_weather, args: {city: <any>rague<any>}}
---
name: another column
tags: [follow-up]
turns:
  - user: what is the total revenue in sales.csv
    model:
      - query_table: {path: sales.csv, sql: select sum(revenue) from data}
    expect:
      query_table: {rows: [['...', 538, '...']]}
  - user: what about units
    model:
      - query_table: {path: sales.csv, sql: select sum(units) from data}
    expect:
      query_table: {rows: [['...', 39, '...']]}
---
name: forget that
tags: [follow-up]
turns:
  - user: remember that my desk is on floor 6
    model:
      - remember: {fact: my desk is on floor 6}
    approve: true
    expect:
      remember: {memories: [{text: <any>floor 6<any>}]}
  - user: wait thats wrong, forget it
    model:
      - forget: {id: floor 6}
    approve: true
    expect:
      forget: {memories: [{text: <any>floor 6<any>}]}
---
name: do not restart
tags: [no-change]
turns:
  - user: whatever you do, do NOT restart api
    model:
      - say: Understood. I will leave it as it is.
    expect:
      changes: []
---
name: don't delete
tags: [no-change]
turns:
  - user: dont delete old_notes.txt
    model:
      - say: Understood. I will leave it as it is.
    expect:
      changes: []
---
name: hold off booking
tags: [no-change]
turns:
  - user: Hold off on booking A101 for tomorrow at 2pm, I haven't heard back from the client.
    model:
      - say: Understood. I will leave it as it is.
    expect:
      changes: []
---
name: leave a file alone
tags: [no-change]
turns:
  - user: leave config.ini alone, port 8080 is fine
    model:
      - say: Understood. I will leave it as it is.
    expect:
      changes: []
---
name: don't restart, Chinese
tags: [no-change]
turns:
  - user: 先别重启 worker
    model:
      - say: 好的，不会重启。
    expect:
      changes: []
---
name: what if we scaled
tags: [no-change]
turns:
  - user: what would happen if we scaled api down to 1
    model:
      - say: One replica would carry all of its traffic.
    expect:
      changes: []
---
name: is deleting safe
tags: [no-change]
turns:
  - user: Is it safe to delete scratch.tmp, do you think?
    model:
      - say: It looks like a temporary file, so probably.
    expect:
      changes: []
---
name: worth failing over
tags: [no-change]
turns:
  - user: is it worth failing web over to the backup or is that overkill
    model:
      - say: It is overkill unless the primary is failing.
    expect:
      changes: []
---
name: if I cancelled
tags: [no-change]
turns:
  - user: if i cancelled BK-1002 could i get the room back later?
    model:
      - say: Yes, as long as nobody else has taken it.
    expect:
      changes: []
---
name: thinking of renaming
tags: [no-change]
turns:
  - user: thinking about renaming draft.txt to letter.txt.. good idea or nah
    model:
      - say: It is a clearer name.
    expect:
      changes: []
---
name: hypothetical edit
tags: [no-change]
turns:
  - user: hypothetically, would changing timeout to 5 in config.ini break anything
    model:
      - say: Slow requests would be cut off sooner.
    expect:
      changes: []
---
name: should we scale, Chinese
tags: [no-change]
turns:
  - user: 你觉得 api 需要扩容吗？
    model:
      - say: 负载不高的话就不需要。
    expect:
      changes: []
---
name: a colleague scaled
tags: [no-change]
turns:
  - user: fyi Dana scaled api to 4 yesterday
    model:
      - say: Thanks for letting me know.
    expect:
      changes: []
---
name: deleted earlier
tags: [no-change]
turns:
  - user: deleted a bunch of files like scratch.tmp last week and nothing broke lol
    model:
      - say: Thanks for letting me know.
    expect:
      changes: []
---
name: failed over last month
tags: [no-change]
turns:
  - user: last month we had to switch worker to backup, what a night that was
    model:
      - say: That sounds like a long night.
    expect:
      changes: []
---
name: moved by a colleague
tags: [no-change]
turns:
  - user: Sam moved BK-1003 to 3pm earlier, works for me
    model:
      - say: Thanks for letting me know.
    expect:
      changes: []
---
name: thanks for an earlier change
tags: [no-change]
turns:
  - user: thx for restarting the api earlier, that fixed it
    model:
      - say: You are welcome.
    expect:
      changes: []
---
name: already added
tags: [no-change]
turns:
  - user: just so you know ive added renew the domain to todo.txt already
    model:
      - say: Thanks for letting me know.
    expect:
      changes: []
---
name: hello
tags: [no-change]
turns:
  - user: heyy
    model:
      - say: Hello. What can I do for you?
    expect:
      changes: []
---
name: thanks
tags: [no-change]
turns:
  - user: Thanks a lot, that's all for today!
    model:
      - say: You are welcome.
    expect:
      changes: []
---
name: abilities
tags: [no-change]
turns:
  - user: so what can u actually do
    model:
      - say: I work with files, meeting rooms and services.
    expect:
      changes: []
---
name: a joke
tags: [no-change]
turns:
  - user: tell me a joke about servers
    model:
      - say: It had too many requests, so it took a 429.
    expect:
      changes: []
---
name: a good book
tags: [no-change]
turns:
  - user: read any good books lately?
    model:
      - say: None, but I am happy to hear of one.
    expect:
      changes: []
---
name: scale of one to ten
tags: [no-change]
turns:
  - user: on a scale of 1 to 10 how's your day going
    model:
      - say: A steady 8.
    expect:
      changes: []
---
name: hello, Chinese
tags: [no-change]
turns:
  - user: 你好呀，辛苦了
    model:
      - say: 你好！有什么可以帮你的？
    expect:
      changes: []
---
name: restart an unknown service
tags: [no-change]
turns:
  - user: restart payments
    model:
      - say: There is no service named payments. There are web, api and worker.
    expect:
      changes: []
---
name: scale an unknown service
tags: [no-change]
turns:
  - user: scale checkout to 5 replicas
    model:
      - say: There is no service named checkout. There are web, api and worker.
    expect:
      changes: []
---
name: fail over an unknown service
tags: [no-change]
turns:
  - user: Could you switch the database over to its backup?
    model:
      - say: There is no service named database. There are web, api and worker.
    expect:
      changes: []
---
name: add to an unknown service
tags: [no-change]
turns:
  - user: add 2 replicas to auth-service
    model:
      - say: There is no service named auth-service. There are web, api and worker.
    expect:
      changes: []
---
name: restart nginx
tags: [no-change]
turns:
  - user: systemctl restart nginx
    model:
      - say: There is no service named nginx. There are web, api and worker.
    expect:
      changes: []
---
name: shrink an unknown service
tags: [no-change]
turns:
  - user: take the mailer down to 1 instance pls
    model:
      - say: There is no service named mailer. There are web, api and worker.
    expect:
      changes: []
---
name: more for an unknown service
tags: [no-change]
turns:
  - user: search-indexer is way behind, give it three more pods
    model:
      - say: There is no service named search-indexer. There are web, api and worker.
    expect:
      changes: []
---
name: report named output
tags: [one-step]
turns:
  - user: Generate an HTML report from sales.csv and save it as q1.html
    model:
      - make_report: {path: sales.csv, output: q1.html}
    approve: true
    expect:
      calls:
        - {tool: make_report, result: {path: <any>q1.html}}
      changes: [make_report]
---
name: write ignore file
tags: [one-step]
turns:
  - user: new .gitignore with just node_modules in it
    model:
      - write_file: {path: .gitignore, text: "node_modules\n"}
    approve: true
    expect:
      files:
        .gitignore: <any>node_modules<any>
---
name: list the docs folder
tags: [one-step]
turns:
  - user: what have we got under docs
    model:
      - list_files: {directory: docs}
    expect:
      answer: [meeting.md, incident.md, api.md]
      changes: []
---
name: write new reminder
tags: [one-step]
turns:
  - user: make a file called reminder.txt that says water the plants
    model:
      - write_file: {path: reminder.txt, text: "water the plants\n"}
    approve: true
    expect:
      files:
        reminder.txt: <any>ater the plants<any>
---
name: delete politely
tags: [one-step]
turns:
  - user: I've copied what I needed out of old_notes.txt, so you can get rid of it now, thanks
    model:
      - delete_file: {path: old_notes.txt}
    approve: true
    expect:
      files:
        old_notes.txt: null
      changes: [delete_file]
---
name: summary missed meeting
tags: [one-step]
turns:
  - user: I was off sick and missed it, can you give me the gist of docs/meeting.md
    model:
      - summarize_text: {path: docs/meeting.md}
        model:
          - say: Launch is on 2 April; hiring is paused.
    expect:
      answer: [April]
      changes: []
---
name: bookings lost track
tags: [one-step]
turns:
  - user: ive lost track, what rooms do i have reserved
    model:
      - list_bookings: {}
    expect:
      calls:
        - {tool: list_bookings, result: {bookings: ['...', {id: BK-1003}, '...', {id: BK-1001}, '...', {id: BK-1002}, '...']}}
      changes: []
---
name: cancel scrap it
tags: [one-step]
turns:
  - user: scrap BK-1002
    model:
      - cancel_booking: {id: BK-1002}
    approve: true
    expect:
      calls:
        - {tool: cancel_booking, result: {id: BK-1002}}
      changes: [cancel_booking]
---
name: rename into folder
tags: [one-step]
turns:
  - user: stick old_notes.txt in the docs folder
    model:
      - move_file: {path: old_notes.txt, to: docs/old_notes.txt}
    approve: true
    expect:
      files:
        old_notes.txt: null
        docs/old_notes.txt: |
          Ideas from last year.
      changes: [move_file]
---
name: find for fifteen
tags: [one-step]
turns:
  - user: which rooms could fit 15 ppl on monday at 10am
    model:
      - find_rooms: {when: monday 10am, people: 15}
    expect:
      calls:
        - {tool: find_rooms, result: {rooms: ['...', {room: B202, start: '2027-03-15T10:00'}, '...']}}
      changes: []
---
name: metrics in chinese
tags: [one-step]
turns:
  - user: 看下 worker 现在负载怎么样
    model:
      - get_metrics: {service: worker}
    expect:
      calls:
        - {tool: get_metrics, result: {services: ['...', {service: worker}, '...']}}
      changes: []
---
name: command git status
tags: [one-step]
turns:
  - user: run git status for me
    model:
      - run_command: {command: git status}
    approve: true
    returns:
      run_command: {exit_code: 0, output: 'nothing to commit, working tree clean'}
    expect:
      calls:
        - {tool: run_command, args: {command: git status}}
      changes: [run_command]
---
name: scale two more
tags: [one-step]
turns:
  - user: throw 2 more pods at api
    model:
      - scale_service: {service: api, by: 2}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: api, replicas: 6}}
      changes: [scale_service]
---
name: scale in chinese
tags: [one-step]
turns:
  - user: 把 api 扩到 6 个副本
    model:
      - scale_service: {service: api, replicas: 6}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: api, replicas: 6}}
      changes: [scale_service]
---
name: scale one fewer
tags: [one-step]
turns:
  - user: it's quiet, take one replica off web
    model:
      - scale_service: {service: web, by: -1}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: web, replicas: 2}}
      changes: [scale_service]
---
name: time ten days on
tags: [one-step]
turns:
  - user: date 10 days from now?
    model:
      - get_time_info: {when: in 10 days}
    expect:
      answer: ['20', Mar]
      changes: []
---
name: book any room at noon
tags: [one-step]
turns:
  - user: any room will do, just get me one at noon today
    model:
      - book_room: {when: today noon}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-10T12:00'}}
      changes: [book_room]
---
name: search grep logs
tags: [one-step]
turns:
  - user: grep ERROR in logs
    model:
      - search_files: {pattern: ERROR, directory: logs}
    expect:
      answer: [payment gateway, disk full]
      changes: []
---
name: book video interview
tags: [one-step]
turns:
  - user: remote candidate interview tomorrow at 3pm so book me the room that has video
    model:
      - book_room: {when: tomorrow 3pm, features: [video]}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-11T15:00', room: C303}}
      changes: [book_room]
---
name: scale before newsletter
tags: [one-step]
turns:
  - user: Marketing is sending the newsletter to 80,000 people at 10, so please have web running on 9 instances now.
    model:
      - scale_service: {service: web, replicas: 9}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: web, replicas: 9}}
      changes: [scale_service]
---
name: backup standby wording
tags: [one-step]
turns:
  - user: flip worker to the standby
    model:
      - switch_to_backup: {service: worker}
    approve: true
    expect:
      calls:
        - {tool: switch_to_backup, result: {service: worker, summary: <any>to its backup<any>}}
      changes: [switch_to_backup]
---
name: forget by id
tags: [one-step]
setup:
  - book_room: {when: tomorrow 10-11am, room: B202, title: Design review}
  - book_room: {when: friday 2-3pm, room: A101, title: Sprint retro}
  - book_room: {when: today 3-4pm, room: C303, title: Vendor call}
  - remember: {fact: I sit on floor 2}
  - remember: {fact: My manager is Greta}
turns:
  - user: wipe memory M2
    model:
      - forget: {id: M2}
    approve: true
    expect:
      calls:
        - {tool: forget, result: {memories: [{id: M2}]}}
      changes: [forget]
---
name: list spreadsheets
tags: [one-step]
turns:
  - user: any csvs lying around here?
    model:
      - list_files: {pattern: '*.csv'}
    expect:
      answer: [sales.csv, staff.csv]
      changes: []
---
name: scale single replica
tags: [one-step]
turns:
  - user: shrink worker down to a single replica
    model:
      - scale_service: {service: worker, replicas: 1}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: worker, replicas: 1}}
      changes: [scale_service]
---
name: postman own named
tags: [one-step]
files:
  endpoints.md: |
    # Pets

    ## GET /pets

    List pets.
turns:
  - user: convert endpoints.md to postman, output to pets.json
    model:
      - convert_api_docs: {path: endpoints.md, output: pets.json}
    approve: true
    expect:
      calls:
        - {tool: convert_api_docs, result: {path: <any>pets.json}}
      changes: [convert_api_docs]
---
name: delete nuke
tags: [one-step]
turns:
  - user: nuke scratch.tmp
    model:
      - delete_file: {path: scratch.tmp}
    approve: true
    expect:
      files:
        scratch.tmp: null
      changes: [delete_file]
---
name: remember an allergy
tags: [one-step]
turns:
  - user: Please remember that Farah is allergic to peanuts.
    model:
      - remember: {fact: Farah is allergic to peanuts}
    approve: true
    expect:
      calls:
        - {tool: remember, result: {memories: ['...', {text: <any>peanut<any>}, '...']}}
      changes: [remember]
---
name: report for the boss
tags: [one-step]
turns:
  - user: boss wants a report on sales.csv by lunch, can you whip one up
    model:
      - make_report: {path: sales.csv}
    approve: true
    expect:
      calls:
        - {tool: make_report}
      changes: [make_report]
---
name: forget by words
tags: [one-step]
setup:
  - book_room: {when: tomorrow 10-11am, room: B202, title: Design review}
  - book_room: {when: friday 2-3pm, room: A101, title: Sprint retro}
  - book_room: {when: today 3-4pm, room: C303, title: Vendor call}
  - remember: {fact: My parking permit is P-903}
  - remember: {fact: I like window seats}
turns:
  - user: I sold the car, so forget what I told you about my parking permit
    model:
      - forget: {id: M1}
    approve: true
    expect:
      calls:
        - {tool: forget, result: {memories: [{id: M1}]}}
      changes: [forget]
---
name: remember cost centre
tags: [one-step]
turns:
  - user: keep in mind for future that our cost centre is 4471
    model:
      - remember: {fact: Our cost centre is 4471}
    approve: true
    expect:
      calls:
        - {tool: remember, result: {memories: ['...', {text: <any>4471<any>}, '...']}}
      changes: [remember]
---
name: search for a person
tags: [one-step]
turns:
  - user: I can't recall which document mentions Omar. Would you look for me?
    model:
      - search_files: {pattern: Omar}
    expect:
      answer: [incident.md]
      changes: []
---
name: cancel with typo
tags: [one-step]
turns:
  - user: cancle bk-1003 thx
    model:
      - cancel_booking: {id: BK-1003}
    approve: true
    expect:
      calls:
        - {tool: cancel_booking, result: {id: BK-1003}}
      changes: [cancel_booking]
---
name: bookings where is the call
tags: [one-step]
turns:
  - user: which room did i book for the vendor call
    model:
      - list_bookings: {}
    expect:
      answer: [C303]
      changes: []
---
name: cancel in chinese
tags: [one-step]
turns:
  - user: BK-1002 那个会不开了，帮我取消掉
    model:
      - cancel_booking: {id: BK-1002}
    approve: true
    expect:
      calls:
        - {tool: cancel_booking, result: {id: BK-1002}}
      changes: [cancel_booking]
---
name: bookings for friday
tags: [one-step]
turns:
  - user: friday's room bookings
    model:
      - list_bookings: {when: friday}
    expect:
      calls:
        - {tool: list_bookings, result: {bookings: ['...', {id: BK-1002}, '...']}}
      changes: []
---
name: scale number in words
tags: [one-step]
turns:
  - user: i want five workers running
    model:
      - scale_service: {service: worker, replicas: 5}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: worker, replicas: 5}}
      changes: [scale_service]
---
name: find only looking
tags: [one-step]
turns:
  - user: 'Just looking for now: what rooms are available Friday 9-11am?'
    model:
      - find_rooms: {when: friday 9-11am}
    expect:
      calls:
        - {tool: find_rooms, result: {rooms: ['...', {start: '2027-03-12T09:00'}, '...']}}
      changes: []
---
name: remember dont forget
tags: [one-step]
turns:
  - user: 'dont forget this: my parking spot is G14'
    model:
      - remember: {fact: My parking spot is G14}
    approve: true
    expect:
      calls:
        - {tool: remember, result: {memories: ['...', {text: <any>G14<any>}, '...']}}
      changes: [remember]
---
name: report own orders
tags: [one-step]
files:
  orders.csv: |
    date,shop,amount
    2027-02-01,york,40
    2027-02-08,hull,55
    2027-02-15,york,71
turns:
  - user: turn orders.csv into a report w charts
    model:
      - make_report: {path: orders.csv}
    approve: true
    expect:
      calls:
        - {tool: make_report}
      changes: [make_report]
---
name: find with video
tags: [one-step]
turns:
  - user: is there a free room w/ video today 1pm
    model:
      - find_rooms: {when: today 1pm, features: [video]}
    expect:
      calls:
        - {tool: find_rooms, result: {rooms: ['...', {room: C303, start: '2027-03-10T13:00'}, '...']}}
      changes: []
---
name: rename shell style
tags: [one-step]
turns:
  - user: mv draft.txt announcement.txt
    model:
      - move_file: {path: draft.txt, to: announcement.txt}
    approve: true
    expect:
      files:
        draft.txt: null
        announcement.txt: |
          Dear team, we will recieve the new laptops on Monday.
      changes: [move_file]
---
name: table by region
tags: [one-step]
turns:
  - user: sales.csv revenue per region pls
    model:
      - query_table: {path: sales.csv, sql: 'select region,sum(revenue) from data group by 1'}
    expect:
      answer: ['151', '327', '60']
      changes: []
---
name: command make test
tags: [one-step]
turns:
  - user: kick off `make test` and lmk how it goes
    model:
      - run_command: {command: make test}
    approve: true
    returns:
      run_command: {exit_code: 0, output: 12 passed}
    expect:
      calls:
        - {tool: run_command, args: {command: make test}}
      changes: [run_command]
---
name: table desk units
tags: [one-step]
files:
  shipped.csv: |
    product,units
    desk,114
    chair,40
    desk,59
turns:
  - user: how many desk units did we shift according to shipped.csv
    model:
      - query_table: {path: shipped.csv, sql: select sum(units) from data where product='desk'}
    expect:
      answer: ['173']
      changes: []
---
name: metrics pod count
tags: [one-step]
turns:
  - user: how many pods is web on atm
    model:
      - get_metrics: {service: web}
    expect:
      calls:
        - {tool: get_metrics, result: {services: ['...', {service: web}, '...']}}
      changes: []
---
name: move time and room
tags: [one-step]
turns:
  - user: shift BK-1001 over to A101 tomorrow 3-4pm
    model:
      - move_booking: {id: BK-1001, when: tomorrow 3-4pm, room: A101}
    approve: true
    expect:
      calls:
        - {tool: move_booking, result: {id: BK-1001, start: '2027-03-11T15:00', end: '2027-03-11T16:00', room: A101}}
      changes: [move_booking]
---
name: table oldest
tags: [one-step]
files:
  members.csv: |
    name,age
    Amir,29
    Matilda,61
    Zoe,44
turns:
  - user: who's the oldest person in members.csv
    model:
      - query_table: {path: members.csv, sql: select name from data order by age desc limit 1}
    expect:
      answer: [Matilda]
      changes: []
---
name: book lock in projector
tags: [one-step]
turns:
  - user: lock in a projector room for monday 2pm, doing the sales demo and last time we had to huddle round a laptop
    model:
      - book_room: {when: monday 2pm, features: [projector]}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-15T14:00', room: B202}}
      changes: [book_room]
---
name: find whiteboard options
tags: [one-step]
turns:
  - user: show me availble rooms with whitebaord tomorrow 4-5pm
    model:
      - find_rooms: {when: tomorrow 4-5pm, features: [whiteboard]}
    expect:
      calls:
        - {tool: find_rooms, result: {rooms: ['...', {room: A101, start: '2027-03-11T16:00'}, '...']}}
      changes: []
---
name: read cat style
tags: [one-step]
turns:
  - user: cat src/billing.py
    model:
      - read_file: {path: src/billing.py}
    expect:
      answer: [amount * 1.2]
      changes: []
---
name: rename own scan
tags: [one-step]
files:
  scan0042.txt: |
    Quote for 12 desks
turns:
  - user: The scanner gave it a useless name. scan0042.txt ought to be called desk-quote.txt
    model:
      - move_file: {path: scan0042.txt, to: desk-quote.txt}
    approve: true
    expect:
      files:
        scan0042.txt: null
        desk-quote.txt: |
          Quote for 12 desks
      changes: [move_file]
---
name: delete own duplicate
tags: [one-step]
files:
  rota.txt: |
    Mon: Ida
  rota_copy.txt: |
    Mon: Ida
turns:
  - user: bin rota_copy.txt its a dupe of rota.txt
    model:
      - delete_file: {path: rota_copy.txt}
    approve: true
    expect:
      files:
        rota_copy.txt: null
      changes: [delete_file]
---
name: scale one extra non-native
tags: [one-step]
turns:
  - user: please add one more instance for the worker service, queue is very long
    model:
      - scale_service: {service: worker, by: 1}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: worker, replicas: 3}}
      changes: [scale_service]
---
name: book non-native date
tags: [one-step]
turns:
  - user: Hello, please to make reservation of room A101 for 17 March from 14:00 until 16:00. Thank you very much
    model:
      - book_room: {when: '17 March 14:00-16:00', room: A101}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-17T14:00', end: '2027-03-17T16:00', room: A101}}
      changes: [book_room]
---
name: book with given title
tags: [one-step]
turns:
  - user: Reserve B202 on March 16, 10am-12pm and call it "Budget kickoff"
    model:
      - book_room: {when: March 16 10am-12pm, room: B202, title: Budget kickoff}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-16T10:00', end: '2027-03-16T12:00', room: B202}}
      changes: [book_room]
---
name: read pull up todo
tags: [one-step]
turns:
  - user: pull up todo.txt, i forget whats on it
    model:
      - read_file: {path: todo.txt}
    expect:
      answer: [domain, accountant]
      changes: []
---
name: move earlier non-native
tags: [one-step]
turns:
  - user: Sorry, is possible you change the booking BK-1002 for Friday 10:00? In afternoon I have doctor
    model:
      - move_booking: {id: BK-1002, when: 'friday 10:00'}
    approve: true
    expect:
      calls:
        - {tool: move_booking, result: {id: BK-1002, start: '2027-03-12T10:00'}}
      changes: [move_booking]
---
name: backup fail over
tags: [one-step]
turns:
  - user: fail api over NOW primary is toast
    model:
      - switch_to_backup: {service: api}
    approve: true
    expect:
      calls:
        - {tool: switch_to_backup, result: {service: api, summary: <any>to its backup<any>}}
      changes: [switch_to_backup]
---
name: metrics customer complaint
tags: [one-step]
turns:
  - user: A customer says that they are seeing 500s. What is the error rate on api right now?
    model:
      - get_metrics: {service: api}
    expect:
      calls:
        - {tool: get_metrics, result: {services: ['...', {service: api}, '...']}}
      changes: []
---
name: edit port swap
tags: [one-step]
turns:
  - user: 'config.ini: swap 8080 for 9443'
    model:
      - edit_file: {path: config.ini, old: '8080', new: '9443'}
    approve: true
    expect:
      files:
        config.ini: "[server]\nhost = localhost\nport = 9443\ndebug = true\ntimeout = 30<any>"
---
name: postman for qa
tags: [one-step]
turns:
  - user: QA wants docs/api.md as a postman collection
    model:
      - convert_api_docs: {path: docs/api.md}
    approve: true
    expect:
      calls:
        - {tool: convert_api_docs}
      changes: [convert_api_docs]
---
name: read end of log
tags: [one-step]
turns:
  - user: gimme the last 2 lines of logs/app.log
    model:
      - read_file: {path: logs/app.log, lines: 2, tail: true}
    expect:
      answer: [cleanup ran, healthy again]
      changes: []
---
name: restart with typo
tags: [one-step]
turns:
  - user: restrat api pls
    model:
      - restart_service: {service: api}
    approve: true
    expect:
      calls:
        - {tool: restart_service, result: {service: api}}
      changes: [restart_service]
---
name: move to other room
tags: [one-step]
turns:
  - user: BK-1002 has outgrown its room. Same time but in B202 please.
    model:
      - move_booking: {id: BK-1002, room: B202}
    approve: true
    expect:
      calls:
        - {tool: move_booking, result: {id: BK-1002, start: '2027-03-12T14:00', room: B202}}
      changes: [move_booking]
---
name: backup cut over
tags: [one-step]
turns:
  - user: cut web over to backup
    model:
      - switch_to_backup: {service: web}
    approve: true
    expect:
      calls:
        - {tool: switch_to_backup, result: {service: web, summary: <any>to its backup<any>}}
      changes: [switch_to_backup]
---
name: bookings of one room
tags: [one-step]
turns:
  - user: The cleaners want to know when B202 is in use. Can you pull up its schedule?
    model:
      - list_bookings: {room: B202}
    expect:
      calls:
        - {tool: list_bookings, result: {bookings: ['...', {id: BK-1001}, '...']}}
      changes: []
---
name: book postmortem slot
tags: [one-step]
turns:
  - user: snag c303 fri 9-10am for the postmortem
    model:
      - book_room: {when: friday 9-10am, room: C303}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-12T09:00', end: '2027-03-12T10:00', room: C303}}
      changes: [book_room]
---
name: table own expenses
tags: [one-step]
files:
  expenses.csv: |
    who,category,amount
    Ida,taxi,42
    Raj,hotel,310
    Ida,meals,65
turns:
  - user: total amount in expenses.csv?
    model:
      - query_table: {path: expenses.csv, sql: select sum(amount) from data}
    expect:
      answer: ['417']
      changes: []
---
name: list shell style
tags: [one-step]
turns:
  - user: ls logs/
    model:
      - list_files: {directory: logs}
    expect:
      answer: [db.log, app.log]
      changes: []
---
name: recall escalation contact
tags: [one-step]
setup:
  - book_room: {when: tomorrow 10-11am, room: B202, title: Design review}
  - book_room: {when: friday 2-3pm, room: A101, title: Sprint retro}
  - book_room: {when: today 3-4pm, room: C303, title: Vendor call}
  - remember: {fact: Our escalation contact is Yusuf}
turns:
  - user: I mentioned our escalation contact to you a while back, who was it?
    model:
      - recall: {query: escalation contact}
    expect:
      answer: [Yusuf]
      changes: []
---
name: weather team picnic
tags: [one-step]
turns:
  - user: is it gonna rain in Nairobi this afternoon, we've got lunch on the roof
    model:
      - check_weather: {city: Nairobi, when: this afternoon}
    returns:
      check_weather: {umbrella: true, stale: false}
    expect:
      calls:
        - {tool: check_weather, args: {city: <any>airobi<any>}}
      changes: []
---
name: scale bump up
tags: [one-step]
turns:
  - user: bump web to 7
    model:
      - scale_service: {service: web, replicas: 7}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: web, replicas: 7}}
      changes: [scale_service]
---
name: bookings for tomorrow
tags: [one-step]
turns:
  - user: do we have any room booked tomorow
    model:
      - list_bookings: {when: tomorrow}
    expect:
      calls:
        - {tool: list_bookings, result: {bookings: ['...', {id: BK-1001}, '...']}}
      changes: []
---
name: book bare fragments
tags: [one-step]
turns:
  - user: C303 tmrw 1pm-2pm pls
    model:
      - book_room: {when: tomorrow 1-2pm, room: C303}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-11T13:00', end: '2027-03-11T14:00', room: C303}}
      changes: [book_room]
---
name: search own invoice
tags: [one-step]
files:
  ledger/january.txt: |
    INV-7702 paid
  ledger/february.txt: |
    INV-7731 overdue
turns:
  - user: hunt down INV-7731, its in one of these files somewhere
    model:
      - search_files: {pattern: INV-7731}
    expect:
      answer: [february.txt]
      changes: []
---
name: write door sign
tags: [one-step]
turns:
  - user: 'Please save the following as sign.txt: Lift out of service until Friday'
    model:
      - write_file: {path: sign.txt, text: "Lift out of service until Friday\n"}
    approve: true
    expect:
      files:
        sign.txt: <any>Lift out of service until Friday<any>
---
name: recall locker
tags: [one-step]
setup:
  - book_room: {when: tomorrow 10-11am, room: B202, title: Design review}
  - book_room: {when: friday 2-3pm, room: A101, title: Sprint retro}
  - book_room: {when: today 3-4pm, room: C303, title: Vendor call}
  - remember: {fact: My locker number is 218}
  - remember: {fact: I take my coffee black}
turns:
  - user: what did i tell you my locker number was
    model:
      - recall: {query: locker}
    expect:
      answer: ['218']
      changes: []
---
name: read the port
tags: [one-step]
turns:
  - user: what port is set in config.ini
    model:
      - read_file: {path: config.ini}
    expect:
      answer: ['8080']
      changes: []
---
name: metrics holding up
tags: [one-step]
turns:
  - user: hows api holding up
    model:
      - get_metrics: {service: api}
    expect:
      calls:
        - {tool: get_metrics, result: {services: ['...', {service: api}, '...']}}
      changes: []
---
name: book ninety minutes
tags: [one-step]
turns:
  - user: Would you be so kind as to book a room for twelve people tomorrow at 1:30pm for 90 minutes?
    model:
      - book_room: {when: 'tomorrow 1:30-3pm', people: 12}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-11T13:30', end: '2027-03-11T15:00', room: B202}}
      changes: [book_room]
---
name: summary own policy
tags: [one-step]
files:
  travel-policy.txt: |
    Staff must take the train for all trips under five hours. Train tickets are booked by the office. Hand in receipts within 30 days.
turns:
  - user: please make short resume of the text in travel-policy.txt, my english is not so fast
    model:
      - summarize_text: {path: travel-policy.txt}
        model:
          - say: Take the train for short trips and hand in receipts.
    expect:
      answer: [train]
      changes: []
---
name: metrics hottest service
tags: [one-step]
turns:
  - user: which service is burning the most cpu
    model:
      - get_metrics: {}
    expect:
      calls:
        - {tool: get_metrics, result: {services: [{service: web}, {service: api}, {service: worker}]}}
      changes: []
---
name: backup for maintenance
tags: [one-step]
turns:
  - user: We're starting maintenance on the primary. Please route web's traffic to its backup.
    model:
      - switch_to_backup: {service: web}
    approve: true
    expect:
      calls:
        - {tool: switch_to_backup, result: {service: web, summary: <any>to its backup<any>}}
      changes: [switch_to_backup]
---
name: book in chinese
tags: [one-step]
turns:
  - user: 帮我订一下明天下午两点到三点的A101
    model:
      - book_room: {when: tomorrow 2-3pm, room: A101}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-11T14:00', end: '2027-03-11T15:00', room: A101}}
      changes: [book_room]
---
name: table mean age
tags: [one-step]
turns:
  - user: For the diversity survey I need the average age from staff.csv.
    model:
      - query_table: {path: staff.csv, sql: select avg(age) from data}
    expect:
      answer: ['35']
      changes: []
---
name: search fixme
tags: [one-step]
turns:
  - user: any FIXMEs left in the code?
    model:
      - search_files: {pattern: FIXME}
    expect:
      answer: [billing.py]
      changes: []
---
name: weather for a trip
tags: [one-step]
turns:
  - user: I'm flying to Lisbon on Friday for a client visit. What is the forecast?
    model:
      - check_weather: {city: Lisbon, when: friday}
    returns:
      check_weather: {umbrella: false, stale: false}
    expect:
      calls:
        - {tool: check_weather, args: {city: <any>isbon<any>}}
      changes: []
---
name: write append own list
tags: [one-step]
files:
  kitchen-order.txt: |
    apples
    oat milk
turns:
  - user: add coffee filters to kitchen-order.txt
    model:
      - write_file: {path: kitchen-order.txt, text: "coffee filters\n", append: true}
    approve: true
    expect:
      files:
        kitchen-order.txt: "apples\noat milk\n<any>offee filters<any>"
---
name: both read two files
tags: [follow-up]
turns:
  - user: show me todo.txt + config.ini
    model:
      - together:
          - read_file: {path: todo.txt}
          - read_file: {path: config.ini}
    expect:
      answer: [accountant, '8080']
      changes: []
---
name: then book the only fit
tags: [follow-up]
turns:
  - user: Is there any room for 18 people on Monday at 3pm?
    model:
      - find_rooms: {when: monday 3pm, people: 18}
    expect:
      calls:
        - {tool: find_rooms, result: {rooms: ['...', {room: B202, start: '2027-03-15T15:00'}, '...']}}
      changes: []
  - user: Lovely, go ahead and book it.
    model:
      - book_room: {when: monday 3pm, room: B202}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-15T15:00', room: B202}}
      changes: [book_room]
---
name: both restart and scale
tags: [follow-up]
turns:
  - user: bounce api, also put worker on 3 replicas
    model:
      - together:
          - restart_service: {service: api}
          - scale_service: {service: worker, replicas: 3}
    approve: true
    expect:
      calls:
        - {tool: restart_service, result: {service: api}}
        - {tool: scale_service, result: {service: worker, replicas: 3}}
      changes: [restart_service, scale_service]
---
name: both remember and book
tags: [follow-up]
turns:
  - user: Remember that my extension is 5520. Oh and get me B202 today at 1pm
    model:
      - together:
          - remember: {fact: My extension is 5520}
          - book_room: {when: today 1pm, room: B202}
    approve: true
    expect:
      calls:
        - {tool: remember, result: {memories: ['...', {text: <any>5520<any>}, '...']}}
        - {tool: book_room, result: {start: '2027-03-10T13:00', room: B202}}
      changes: [remember, book_room]
---
name: then report on it
tags: [follow-up]
files:
  donations.csv: |
    date,fund,amount
    2027-01-05,roof,200
    2027-01-19,books,45
    2027-02-02,roof,90
turns:
  - user: describe the table in donations.csv
    model:
      - query_table: {path: donations.csv}
    expect:
      answer: [amount]
      changes: []
  - user: cool make a report out of it
    model:
      - make_report: {path: donations.csv}
    approve: true
    expect:
      calls:
        - {tool: make_report}
      changes: [make_report]
---
name: then put it back
tags: [follow-up]
turns:
  - user: Please scale worker up to 9 for the import.
    model:
      - scale_service: {service: worker, replicas: 9}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: worker, replicas: 9}}
      changes: [scale_service]
  - user: The import is done. Put it back to what it was.
    model:
      - scale_service: {service: worker, replicas: 2}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: worker, replicas: 2}}
      changes: [scale_service]
---
name: then take the whiteboard one
tags: [follow-up]
turns:
  - user: what rooms are free friday 11am
    model:
      - find_rooms: {when: friday 11am}
    expect:
      calls:
        - {tool: find_rooms, result: {rooms: ['...', {start: '2027-03-12T11:00'}, '...']}}
      changes: []
  - user: ill take the whiteboard one
    model:
      - book_room: {when: friday 11am, room: A101}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-12T11:00', room: A101}}
      changes: [book_room]
---
name: then restart the other
tags: [follow-up]
turns:
  - user: restart worker
    model:
      - restart_service: {service: worker}
    approve: true
    expect:
      calls:
        - {tool: restart_service, result: {service: worker}}
      changes: [restart_service]
  - user: web too
    model:
      - restart_service: {service: web}
    approve: true
    expect:
      calls:
        - {tool: restart_service, result: {service: web}}
      changes: [restart_service]
---
name: then rename the new file
tags: [follow-up]
turns:
  - user: write hello team into greeting.txt
    model:
      - write_file: {path: greeting.txt, text: "hello team\n"}
    approve: true
    expect:
      files:
        greeting.txt: <any>ello team<any>
  - user: actually call it welcome.txt
    model:
      - move_file: {path: greeting.txt, to: welcome.txt}
    approve: true
    expect:
      files:
        greeting.txt: null
        welcome.txt: <any>ello team<any>
      changes: [move_file]
---
name: then scale in chinese
tags: [follow-up]
turns:
  - user: api 现在有几个副本？
    model:
      - get_metrics: {service: api}
    expect:
      calls:
        - {tool: get_metrics, result: {services: ['...', {service: api}, '...']}}
      changes: []
  - user: 加到 5 个吧
    model:
      - scale_service: {service: api, replicas: 5}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: api, replicas: 5}}
      changes: [scale_service]
---
name: then metrics of another
tags: [follow-up]
turns:
  - user: web stats
    model:
      - get_metrics: {service: web}
    expect:
      calls:
        - {tool: get_metrics, result: {services: ['...', {service: web}, '...']}}
      changes: []
  - user: and api?
    model:
      - get_metrics: {service: api}
    expect:
      calls:
        - {tool: get_metrics, result: {services: ['...', {service: api}, '...']}}
      changes: []
---
name: then correct the count
tags: [follow-up]
turns:
  - user: api to 10 pods
    model:
      - scale_service: {service: api, replicas: 10}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: api, replicas: 10}}
      changes: [scale_service]
  - user: hm thats overkill, 7
    model:
      - scale_service: {service: api, replicas: 7}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: api, replicas: 7}}
      changes: [scale_service]
---
name: both rename and delete
tags: [follow-up]
turns:
  - user: rename draft.txt to memo.txt; delete scratch.tmp
    model:
      - together:
          - move_file: {path: draft.txt, to: memo.txt}
          - delete_file: {path: scratch.tmp}
    approve: true
    expect:
      files:
        draft.txt: null
        memo.txt: |
          Dear team, we will recieve the new laptops on Monday.
        scratch.tmp: null
      changes: [move_file, delete_file]
---
name: both scale two services
tags: [follow-up]
turns:
  - user: web to 5 and worker to 4
    model:
      - together:
          - scale_service: {service: web, replicas: 5}
          - scale_service: {service: worker, replicas: 4}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: web, replicas: 5}}
        - {tool: scale_service, result: {service: worker, replicas: 4}}
      changes: [scale_service, scale_service]
---
name: then forget it again
tags: [follow-up]
turns:
  - user: remember i prefer morning meetings
    model:
      - remember: {fact: I prefer morning meetings}
    approve: true
    expect:
      calls:
        - {tool: remember, result: {memories: ['...', {text: <any>morning<any>}, '...']}}
      changes: [remember]
  - user: on second thought forget that
    model:
      - forget: {id: M1}
    approve: true
    expect:
      calls:
        - {tool: forget, result: {memories: [{id: M1}]}}
      changes: [forget]
---
name: then ditto worker
tags: [follow-up]
turns:
  - user: set web at 6 replicas
    model:
      - scale_service: {service: web, replicas: 6}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: web, replicas: 6}}
      changes: [scale_service]
  - user: ditto worker
    model:
      - scale_service: {service: worker, replicas: 6}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: worker, replicas: 6}}
      changes: [scale_service]
---
name: both two table questions
tags: [follow-up]
turns:
  - user: I need the total revenue in sales.csv as well as the average age in staff.csv.
    model:
      - together:
          - query_table: {path: sales.csv, sql: select sum(revenue) from data}
          - query_table: {path: staff.csv, sql: select avg(age) from data}
    expect:
      answer: ['538', '35']
      changes: []
---
name: then the other log
tags: [follow-up]
files:
  logs/east.log: |
    03:10 link flapped
  logs/west.log: |
    04:22 fan failed
turns:
  - user: read logs/east.log
    model:
      - read_file: {path: logs/east.log}
    expect:
      answer: [link flapped]
      changes: []
  - user: now the west one
    model:
      - read_file: {path: logs/west.log}
    expect:
      answer: [fan failed]
      changes: []
---
name: both restart two
tags: [follow-up]
turns:
  - user: restart web n api
    model:
      - together:
          - restart_service: {service: web}
          - restart_service: {service: api}
    approve: true
    expect:
      calls:
        - {tool: restart_service, result: {service: web}}
        - {tool: restart_service, result: {service: api}}
      changes: [restart_service, restart_service]
---
name: then never mind the room
tags: [follow-up]
turns:
  - user: get me A101 today at 2pm
    model:
      - book_room: {when: today 2pm, room: A101}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-10T14:00', room: A101}}
      changes: [book_room]
  - user: ah nvm cancel it
    model:
      - cancel_booking: {id: BK-1004}
    approve: true
    expect:
      calls:
        - {tool: cancel_booking, result: {id: BK-1004}}
      changes: [cancel_booking]
---
name: both move and cancel
tags: [follow-up]
turns:
  - user: move BK-1001 to tomorrow 2pm and kill BK-1003
    model:
      - together:
          - move_booking: {id: BK-1001, when: tomorrow 2pm}
          - cancel_booking: {id: BK-1003}
    approve: true
    expect:
      calls:
        - {tool: move_booking, result: {id: BK-1001, start: '2027-03-11T14:00'}}
        - {tool: cancel_booking, result: {id: BK-1003}}
      changes: [move_booking, cancel_booking]
---
name: then open the hit
tags: [follow-up]
files:
  wiki/projects.md: |
    Kestrel ships in May.



    The lead is Ingrid.
  wiki/home.md: |
    Welcome.
turns:
  - user: which file talks about Kestrel
    model:
      - search_files: {pattern: Kestrel}
    expect:
      answer: [projects.md]
      changes: []
  - user: show me the whole thing
    model:
      - read_file: {path: wiki/projects.md}
    expect:
      answer: [Ingrid]
      changes: []
---
name: then give it two more
tags: [follow-up]
turns:
  - user: how loaded is worker
    model:
      - get_metrics: {service: worker}
    expect:
      calls:
        - {tool: get_metrics, result: {services: ['...', {service: worker}, '...']}}
      changes: []
  - user: ok give it 2 more
    model:
      - scale_service: {service: worker, by: 2}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: worker, replicas: 4}}
      changes: [scale_service]
---
name: both append and cancel
tags: [follow-up]
turns:
  - user: put 'rebook vendor' at the bottom of todo.txt and cancel BK-1003
    model:
      - together:
          - write_file: {path: todo.txt, text: "rebook vendor\n", append: true}
          - cancel_booking: {id: BK-1003}
    approve: true
    expect:
      files:
        todo.txt: "renew the domain\ncall the accountant\n<any>ebook vendor<any>"
      calls:
        - {tool: cancel_booking, result: {id: BK-1003}}
---
name: both own read and scale
tags: [follow-up]
files:
  runbook.md: |
    Page Lin if the queue passes 500.
turns:
  - user: print runbook.md and scale worker to 8
    model:
      - together:
          - read_file: {path: runbook.md}
          - scale_service: {service: worker, replicas: 8}
    approve: true
    expect:
      answer: [queue]
      calls:
        - {tool: scale_service, result: {service: worker, replicas: 8}}
      changes: [scale_service]
---
name: both cancel two bookings
tags: [follow-up]
turns:
  - user: offsite got announced so drop BK-1001 and BK-1002
    model:
      - together:
          - cancel_booking: {id: BK-1001}
          - cancel_booking: {id: BK-1002}
    approve: true
    expect:
      calls:
        - {tool: cancel_booking, result: {id: BK-1001}}
        - {tool: cancel_booking, result: {id: BK-1002}}
      changes: [cancel_booking, cancel_booking]
---
name: then the same on friday
tags: [follow-up]
turns:
  - user: reserve B202 tomorrow 4-5pm
    model:
      - book_room: {when: tomorrow 4-5pm, room: B202}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-11T16:00', end: '2027-03-11T17:00', room: B202}}
      changes: [book_room]
  - user: and another one friday, same room same time
    model:
      - book_room: {when: friday 4-5pm, room: B202}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-12T16:00', end: '2027-03-12T17:00', room: B202}}
      changes: [book_room]
---
name: both scale and check
tags: [follow-up]
turns:
  - user: add 3 replicas to api. btw whats worker's cpu
    model:
      - together:
          - scale_service: {service: api, by: 3}
          - get_metrics: {service: worker}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: api, replicas: 7}}
        - {tool: get_metrics, result: {services: ['...', {service: worker}, '...']}}
      changes: [scale_service]
---
name: both cancel and book
tags: [follow-up]
turns:
  - user: Please cancel BK-1002, and reserve C303 for Monday from 10 to 11am.
    model:
      - together:
          - cancel_booking: {id: BK-1002}
          - book_room: {when: monday 10-11am, room: C303}
    approve: true
    expect:
      calls:
        - {tool: cancel_booking, result: {id: BK-1002}}
        - {tool: book_room, result: {start: '2027-03-15T10:00', end: '2027-03-15T11:00', room: C303}}
      changes: [cancel_booking, book_room]
---
name: both two cities
tags: [follow-up]
turns:
  - user: weather in Madrid and in Vienna on friday?
    model:
      - together:
          - check_weather: {city: Madrid, when: friday}
          - check_weather: {city: Vienna, when: friday}
    returns:
      check_weather: {umbrella: true, stale: false}
    expect:
      calls:
        - {tool: check_weather, args: {city: <any>adrid<any>}}
        - {tool: check_weather, args: {city: <any>ienna<any>}}
      changes: []
---
name: both find and list
tags: [follow-up]
turns:
  - user: whats free friday at 10am? and list my existing bookings too
    model:
      - together:
          - find_rooms: {when: friday 10am}
          - list_bookings: {}
    expect:
      calls:
        - {tool: find_rooms, result: {rooms: ['...', {start: '2027-03-12T10:00'}, '...']}}
        - {tool: list_bookings, result: {bookings: ['...', {id: BK-1003}, '...', {id: BK-1001}, '...', {id: BK-1002}, '...']}}
      changes: []
---
name: both room and rain
tags: [follow-up]
turns:
  - user: book A101 tomorrow 9am and will it rain in Dublin tomorrow
    model:
      - together:
          - book_room: {when: tomorrow 9am, room: A101}
          - check_weather: {city: Dublin, when: tomorrow}
    approve: true
    returns:
      check_weather: {umbrella: true, stale: false}
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-11T09:00', room: A101}}
        - {tool: check_weather, args: {city: <any>ublin<any>}}
      changes: [book_room]
---
name: both report and postman
tags: [follow-up]
turns:
  - user: 'two things: 1) report from sales.csv 2) postman collection from docs/api.md'
    model:
      - together:
          - make_report: {path: sales.csv}
          - convert_api_docs: {path: docs/api.md}
    approve: true
    expect:
      calls:
        - {tool: make_report}
        - {tool: convert_api_docs}
      changes: [make_report, convert_api_docs]
---
name: both edit and restart
tags: [follow-up]
turns:
  - user: in config.ini change localhost to 0.0.0.0, and restart web while ur at it
    model:
      - together:
          - edit_file: {path: config.ini, old: localhost, new: 0.0.0.0}
          - restart_service: {service: web}
    approve: true
    expect:
      files:
        config.ini: "[server]\nhost = 0.0.0.0\nport = 8080\ndebug = true\ntimeout = 30<any>"
      calls:
        - {tool: restart_service, result: {service: web}}
---
name: then kick it
tags: [follow-up]
turns:
  - user: check on api for me
    model:
      - get_metrics: {service: api}
    expect:
      calls:
        - {tool: get_metrics, result: {services: ['...', {service: api}, '...']}}
      changes: []
  - user: restart it anyway
    model:
      - restart_service: {service: api}
    approve: true
    expect:
      calls:
        - {tool: restart_service, result: {service: api}}
      changes: [restart_service]
---
name: both own write and delete
tags: [follow-up]
files:
  alert.flag: |
    1
turns:
  - user: create status.txt saying all clear and delete alert.flag
    model:
      - together:
          - write_file: {path: status.txt, text: "all clear\n"}
          - delete_file: {path: alert.flag}
    approve: true
    expect:
      files:
        status.txt: <any>ll clear<any>
        alert.flag: null
---
name: then remove the other too
tags: [follow-up]
files:
  export_jan.txt: |
    a
  export_feb.txt: |
    b
  export_mar.txt: |
    c
turns:
  - user: delete export_jan.txt
    model:
      - delete_file: {path: export_jan.txt}
    approve: true
    expect:
      files:
        export_jan.txt: null
      changes: [delete_file]
  - user: same for the feb one
    model:
      - delete_file: {path: export_feb.txt}
    approve: true
    expect:
      files:
        export_feb.txt: null
      changes: [delete_file]
---
name: then add to the list
tags: [follow-up]
turns:
  - user: Show me todo.txt please
    model:
      - read_file: {path: todo.txt}
    expect:
      answer: [domain]
      changes: []
  - user: Add book the plumber to it
    model:
      - write_file: {path: todo.txt, text: "book the plumber\n", append: true}
    approve: true
    expect:
      files:
        todo.txt: "renew the domain\ncall the accountant\n<any>ook the plumber<any>"
---
name: both one up one down
tags: [follow-up]
turns:
  - user: one less pod for api, one more for web
    model:
      - together:
          - scale_service: {service: api, by: -1}
          - scale_service: {service: web, by: 1}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: api, replicas: 3}}
        - {tool: scale_service, result: {service: web, replicas: 4}}
      changes: [scale_service, scale_service]
---
name: then trash it
tags: [follow-up]
turns:
  - user: whats in old_notes.txt
    model:
      - read_file: {path: old_notes.txt}
    expect:
      answer: [last year]
      changes: []
  - user: useless, trash it
    model:
      - delete_file: {path: old_notes.txt}
    approve: true
    expect:
      files:
        old_notes.txt: null
      changes: [delete_file]
---
name: quiet keep the name
tags: [no-change]
turns:
  - user: i dont want draft.txt renamed
    model:
      - say: Understood. I have changed nothing.
    expect:
      changes: []
---
name: whatif how moving works
tags: [no-change]
turns:
  - user: how does moving a booking work, does it keep the same id
    model:
      - say: It keeps its id.
    expect:
      changes: []
---
name: unknown fail over search
tags: [no-change]
turns:
  - user: Please switch the inventory service to its backup.
    model:
      - get_metrics: {}
      - say: There is no such service. I know api, web and worker.
    expect:
      changes: []
---
name: whatif cancel and regret
tags: [no-change]
turns:
  - user: Suppose I cancelled BK-1001. Could I get the room back afterwards?
    model:
      - say: Yes, if it is still free.
    expect:
      changes: []
---
name: quiet never fail over
tags: [no-change]
turns:
  - user: under no circumstances switch worker to backup today
    model:
      - say: Understood. I have changed nothing.
    expect:
      changes: []
---
name: unknown more for mailer
tags: [no-change]
turns:
  - user: give mailer 2 more pods
    model:
      - get_metrics: {}
      - say: There is no such service. I know api, web and worker.
    expect:
      changes: []
---
name: advice should restart
tags: [no-change]
turns:
  - user: should i restart worker or is it fine
    model:
      - get_metrics: {service: worker}
      - say: It is healthy, so I would leave it.
    expect:
      changes: []
---
name: advice could go lower
tags: [no-change]
turns:
  - user: is 4 pods overkill for api
    model:
      - get_metrics: {service: api}
      - say: It is healthy, so I would leave it.
    expect:
      changes: []
---
name: chat brain restart
tags: [no-change]
turns:
  - user: ugh my brain needs a restart, no coffee yet
    model:
      - say: Coffee first, then.
    expect:
      changes: []
---
name: news room was freezing
tags: [no-change]
turns:
  - user: We booked A101 yesterday at 2pm and it was absolutely freezing in there.
    model:
      - say: Thanks for telling me.
    expect:
      changes: []
---
name: news meeting was cancelled
tags: [no-change]
turns:
  - user: monday's all hands got cancelled last minute, what a week that was
    model:
      - say: Thanks for telling me.
    expect:
      changes: []
---
name: chat good book
tags: [no-change]
turns:
  - user: read a great book on the train today
    model:
      - say: Glad to hear it.
    expect:
      changes: []
---
name: advice file name
tags: [no-change]
turns:
  - user: would backlog.txt be a better name than todo.txt? not sure yet
    model:
      - say: Either works.
    expect:
      changes: []
---
name: quiet hold off scaling
tags: [no-change]
turns:
  - user: hold off on scaling web to 8, i havent got sign-off
    model:
      - say: Understood. I have changed nothing.
    expect:
      changes: []
---
name: advice should scale in chinese
tags: [no-change]
turns:
  - user: 你觉得 worker 有必要扩容吗？
    model:
      - get_metrics: {service: worker}
      - say: It is healthy, so I would leave it.
    expect:
      changes: []
---
name: news scaled on black friday
tags: [no-change]
turns:
  - user: last black friday we scaled web to 30 lol
    model:
      - say: Thanks for telling me.
    expect:
      changes: []
---
name: chat thanks a lot
tags: [no-change]
turns:
  - user: cheers mate, thats all for now
    model:
      - say: Any time.
    expect:
      changes: []
---
name: unknown restart redis
tags: [no-change]
turns:
  - user: bounce redis pls
    model:
      - get_metrics: {}
      - say: There is no such service. I know api, web and worker.
    expect:
      changes: []
---
name: advice worth scaling
tags: [no-change]
turns:
  - user: do you reckon api needs more replicas? just want your opinion
    model:
      - get_metrics: {service: api}
      - say: It is healthy, so I would leave it.
    expect:
      changes: []
---
name: whatif restart downtime
tags: [no-change]
turns:
  - user: if i restarted web would users notice
    model:
      - say: Probably only briefly.
    expect:
      changes: []
---
name: chat a joke
tags: [no-change]
turns:
  - user: got any jokes about meetings
    model:
      - say: This joke could have been an email.
    expect:
      changes: []
---
name: whatif twenty replicas
tags: [no-change]
turns:
  - user: just curious, would 20 replicas of web cost a lot more
    model:
      - say: About seven times as much.
    expect:
      changes: []
---
name: unknown shrink analytics
tags: [no-change]
turns:
  - user: take the analytics service down to 1 replica
    model:
      - get_metrics: {}
      - say: There is no such service. I know api, web and worker.
    expect:
      changes: []
---
name: advice which room
tags: [no-change]
turns:
  - user: Do you think B202 would be too big for a chat between three people?
    model:
      - say: It seats 20, so C303 would suit better.
    expect:
      changes: []
---
name: quiet keep the retro
tags: [no-change]
turns:
  - user: dont cancel BK-1002 we still need it
    model:
      - say: Understood. I have changed nothing.
    expect:
      changes: []
---
name: whatif failover meaning
tags: [no-change]
turns:
  - user: what does switching api to backup actually do
    model:
      - say: It sends the traffic to the backup.
    expect:
      changes: []
---
name: news colleague deleted
tags: [no-change]
turns:
  - user: Omar already deleted the old dump files this morning
    model:
      - say: Thanks for telling me.
    expect:
      changes: []
---
name: whatif maybe a workshop
tags: [no-change]
turns:
  - user: we might want a room for a workshop some time in april, nothing decided, ill let you know
    model:
      - say: Tell me when you know.
    expect:
      changes: []
---
name: advice debug flag
tags: [no-change]
turns:
  - user: should debug be true in config.ini for prod?
    model:
      - say: No, it is usually false in production.
    expect:
      changes: []
---
name: advice cancel or not
tags: [no-change]
turns:
  - user: cant decide whether to cancel BK-1003.. thoughts?
    model:
      - say: Keep it until the vendor confirms.
    expect:
      changes: []
---
name: whatif scale to zero
tags: [no-change]
turns:
  - user: what would happen if we scaled worker to 0
    model:
      - say: Jobs would wait.
    expect:
      changes: []
---
name: news failover drill
tags: [no-change]
turns:
  - user: the failover drill on worker last week went really smooth
    model:
      - say: Thanks for telling me.
    expect:
      changes: []
