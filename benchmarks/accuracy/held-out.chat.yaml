# Accuracy scripts, held out: a random third of each tag, set aside before any tuning.
# This file is never tuned on. Score it, but do not read its requests or failures to change
# a prompt, an example or a tool; use tuning.chat.yaml for that.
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
name: list logs, Chinese
tags: [one-step]
turns:
  - user: logs 目录下有哪些文件？
    model:
      - list_files: {directory: logs}
    expect:
      list_files: {files: [{path: logs/app.log}, {path: logs/db.log}]}
---
name: a value in a file
tags: [one-step]
turns:
  - user: which port is set in config.ini?
    model:
      - read_file: {path: config.ini}
    expect:
      answer: '8080'
---
name: read, Chinese
tags: [one-step]
turns:
  - user: 打开 src/billing.py 给我看看
    model:
      - read_file: {path: src/billing.py}
    expect:
      read_file: {path: src/billing.py, text: "def charge(amount):\n    # FIXME: rounding\n    return amount * 1.2\n"}
---
name: grep
tags: [one-step]
turns:
  - user: grep -rn TODO src
    model:
      - search_files: {pattern: TODO, directory: src}
    expect:
      answer: [main.py, handle refunds]
---
name: find a definition
tags: [one-step]
turns:
  - user: where is charge defined
    model:
      - search_files: {pattern: def charge}
    expect:
      search_files: {matches: ['...', {path: <any>billing.py}, '...']}
---
name: search with a typo
tags: [one-step]
turns:
  - user: serach for 'certificate'
    model:
      - search_files: {pattern: certificate}
    expect:
      search_files: {matches: ['...', {path: <any>incident.md}, '...']}
---
name: tldr
tags: [one-step]
turns:
  - user: tldr docs/meeting.md
    model:
      - summarize_text: {path: docs/meeting.md}
        model: [{say: 'Launch is on 2 April, hiring is paused and the budget is cut.'}]
    expect:
      summarize_text: {path: docs/meeting.md}
---
name: new file
tags: [one-step]
turns:
  - user: make a file called hello.txt that says hi there
    model:
      - write_file: {path: hello.txt, text: hi there}
    approve: true
    expect:
      files: {hello.txt: hi there<any>}
---
name: change a port
tags: [one-step]
turns:
  - user: in config.ini change 8080 to 9090
    model:
      - edit_file: {path: config.ini, old: '8080', new: '9090'}
    approve: true
    expect:
      files: {config.ini: "[server]\nhost = localhost\nport = 9090\ndebug = true\ntimeout = 30\n"}
---
name: fix a typo
tags: [one-step]
turns:
  - user: theres a typo in draft.txt, recieve should be receive
    model:
      - edit_file: {path: draft.txt, old: recieve, new: receive}
    approve: true
    expect:
      files: {draft.txt: "Dear team, we will receive the new laptops on Monday.\n"}
---
name: mv
tags: [one-step]
turns:
  - user: mv draft.txt letter.txt
    model:
      - move_file: {path: draft.txt, to: letter.txt}
    approve: true
    expect:
      files: {draft.txt: null, letter.txt: "Dear team, we will recieve the new laptops on Monday.\n"}
---
name: move into a folder
tags: [one-step]
turns:
  - user: stick old_notes.txt in the docs folder
    model:
      - move_file: {path: old_notes.txt, to: docs/}
    approve: true
    expect:
      files: {old_notes.txt: null, docs/old_notes.txt: "Ideas from last year.\n"}
---
name: average of a column
tags: [one-step]
turns:
  - user: whats the average age in staff.csv
    model:
      - query_table: {path: staff.csv, sql: select avg(age) from data}
    expect:
      query_table: {rows: [['...', 35, '...']]}
---
name: filtered count
tags: [one-step]
turns:
  - user: count the people on the support team in staff.csv
    model:
      - query_table: {path: staff.csv, sql: select count(*) from data where team = 'support'}
    expect:
      query_table: {rows: [['...', 2, '...']]}
---
name: report to a file
tags: [one-step]
turns:
  - user: generate an html report from sales.csv and call it q1.html
    model:
      - make_report: {path: sales.csv, output: q1.html}
    approve: true
    expect:
      make_report: {path: q1.html, figures: {source: sales.csv}}
---
name: a date ahead
tags: [one-step]
turns:
  - user: invoice is due in 3 weeks, what date is that
    model:
      - get_time_info: {when: in 3 weeks}
    expect:
      answer: '31'
---
name: umbrella
tags: [one-step]
turns:
  - user: heading out for lunch, do i need a brolly
    model:
      - check_weather: {}
    returns:
      check_weather: {summary: 'Take an umbrella: 80% chance of rain, 6 to 11 °C.', umbrella: true, stale: false}
    expect:
      check_weather: {}
---
name: free rooms
tags: [one-step]
turns:
  - user: anything free tmrw 10-11am? need a room, just looking for now
    model:
      - find_rooms: {when: tmrw 10-11am}
    expect:
      find_rooms: {rooms: [{room: C303, start: '2027-03-11T10:00'}, {room: A101}]}
---
name: book tersely
tags: [one-step]
turns:
  - user: book a101 tomorrow 2pm
    model:
      - book_room: {when: tomorrow 2pm, room: a101}
    approve: true
    expect:
      book_room: {room: A101, start: '2027-03-11T14:00', end: '2027-03-11T15:00'}
---
name: book by size
tags: [one-step]
turns:
  - user: need a room for 14 ppl friday 10-11:30, grab one
    model:
      - book_room: {when: 'friday 10-11:30', people: 14}
    approve: true
    expect:
      book_room: {room: B202, start: '2027-03-12T10:00', end: '2027-03-12T11:30'}
---
name: book half an hour
tags: [one-step]
turns:
  - user: get me C303 today at 11am for 30 mins
    model:
      - book_room: {when: today at 11am for 30 mins, room: C303}
    approve: true
    expect:
      book_room: {room: C303, start: '2027-03-10T11:00', end: '2027-03-10T11:30'}
---
name: book a series
tags: [one-step]
turns:
  - user: book A101 monday 9:30am, weekly for 4 weeks
    model:
      - book_room: {when: 'monday 9:30am', room: A101, repeat: weekly for 4 weeks}
    approve: true
    expect:
      book_room: {room: A101, start: '2027-03-15T09:30', end: '2027-03-15T10:30', meetings: 4}
---
name: my bookings
tags: [one-step]
turns:
  - user: what rooms have i got booked
    model:
      - list_bookings: {}
    expect:
      list_bookings: {bookings: [{id: BK-1003}, {id: BK-1001}, {id: BK-1002}]}
---
name: push a booking
tags: [one-step]
turns:
  - user: push BK-1001 to 1pm
    model:
      - move_booking: {id: BK-1001, when: 1pm}
    approve: true
    expect:
      move_booking: {id: BK-1001, room: B202, start: '2027-03-11T13:00', end: '2027-03-11T14:00'}
---
name: reschedule
tags: [one-step]
turns:
  - user: Please reschedule BK-1003 for Monday at 10am.
    model:
      - move_booking: {id: BK-1003, when: Monday at 10am}
    approve: true
    expect:
      move_booking: {id: BK-1003, room: C303, start: '2027-03-15T10:00'}
---
name: cancel by id
tags: [one-step]
turns:
  - user: cancel bk-1002
    model:
      - cancel_booking: {id: BK-1002}
    approve: true
    expect:
      cancel_booking: {id: BK-1002}
---
name: cancel by title
tags: [one-step]
turns:
  - user: can you cancel the design review
    model:
      - list_bookings: {}
      - cancel_booking: {id: BK-1001}
    approve: true
    expect:
      cancel_booking: {id: BK-1001}
---
name: all services
tags: [one-step]
turns:
  - user: how are the services doing
    model:
      - get_metrics: {}
    expect:
      get_metrics: {services: [{service: web}, {service: api}, {service: worker}]}
---
name: memory use
tags: [one-step]
turns:
  - user: check memory usage of the worker svc
    model:
      - get_metrics: {service: worker}
    expect:
      get_metrics: {services: ['...', {service: worker}, '...']}
---
name: health, Chinese
tags: [one-step]
turns:
  - user: api 服务现在负载怎么样？
    model:
      - get_metrics: {service: api}
    expect:
      get_metrics: {services: ['...', {service: api}, '...']}
---
name: scale to a total
tags: [one-step]
turns:
  - user: scale web to 5
    model:
      - scale_service: {service: web, replicas: 5}
    approve: true
    expect:
      scale_service: {service: web, replicas: 5}
---
name: remove a replica
tags: [one-step]
turns:
  - user: its quiet today, take one instance off web
    model:
      - scale_service: {service: web, by: -1}
    approve: true
    expect:
      scale_service: {service: web, replicas: 2}
---
name: restart after context
tags: [one-step]
turns:
  - user: worker's been stuck on the same job for an hour, give it a restart
    model:
      - restart_service: {service: worker}
    approve: true
    expect:
      restart_service: {service: worker}
---
name: fail over
tags: [one-step]
turns:
  - user: fail web over to the backup now
    model:
      - switch_to_backup: {service: web}
    approve: true
    expect:
      switch_to_backup: {service: web, summary: <any>to its backup<any>}
---
name: why it scaled
tags: [one-step]
turns:
  - user: why did the autopilot scale web last night?
    model:
      - explain_scaling: {service: web}
    expect:
      explain_scaling: {}
---
name: autopilot's reasons
tags: [one-step]
turns:
  - user: explain what autopilot decided for worker and why
    model:
      - explain_scaling: {service: worker}
    expect:
      explain_scaling: {}
---
name: scale and restart
tags: [follow-up]
turns:
  - user: scale web to 4 and restart worker
    model:
      - scale_service: {service: web, replicas: 4}
      - restart_service: {service: worker}
    approve: true
    expect:
      scale_service: {service: web, replicas: 4}
      restart_service: {service: worker}
---
name: scale two services
tags: [follow-up]
turns:
  - user: api to 5 replicas, worker to 3
    model:
      - scale_service: {service: api, replicas: 5}
      - scale_service: {service: worker, replicas: 3}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: api, replicas: 5}}
        - {tool: scale_service, result: {service: worker, replicas: 3}}
---
name: book and weather
tags: [follow-up]
turns:
  - user: book C303 tomorrow at 9am, also will it rain in Dublin?
    model:
      - book_room: {when: tomorrow at 9am, room: C303}
      - check_weather: {city: Dublin}
    approve: true
    returns:
      check_weather: {summary: 'Take an umbrella: 80% chance of rain, 6 to 11 °C.', umbrella: true, stale: false}
    expect:
      calls:
        - {tool: book_room, result: {room: C303, start: '2027-03-11T09:00', end: '2027-03-11T10:00'}}
        - {tool: check_weather, args: {city: <any>ublin<any>}}
---
name: cancel and book
tags: [follow-up]
turns:
  - user: cancel BK-1002 and book B202 for monday 2pm instead
    model:
      - cancel_booking: {id: BK-1002}
      - book_room: {when: monday 2pm, room: B202}
    approve: true
    expect:
      cancel_booking: {id: BK-1002}
      book_room: {room: B202, start: '2027-03-15T14:00', end: '2027-03-15T15:00'}
---
name: book twice
tags: [follow-up]
turns:
  - user: need A101 tomorrow 1pm and C303 friday 9am, book both
    model:
      - book_room: {when: tomorrow 1pm, room: A101}
      - book_room: {when: friday 9am, room: C303}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {room: A101, start: '2027-03-11T13:00', end: '2027-03-11T14:00'}}
        - {tool: book_room, result: {room: C303, start: '2027-03-12T09:00', end: '2027-03-12T10:00'}}
---
name: rooms and bookings
tags: [follow-up]
turns:
  - user: which rooms are free today at 3pm? and whats booked on friday
    model:
      - find_rooms: {when: today at 3pm}
      - list_bookings: {when: friday}
    expect:
      find_rooms: {rooms: [{room: A101, start: '2027-03-10T15:00'}, {room: B202}]}
      list_bookings: {bookings: [{id: BK-1002}]}
---
name: search and metrics
tags: [follow-up]
turns:
  - user: look for 'disk full' in the logs + check how worker is doing
    model:
      - together:
          - search_files: {pattern: disk full, directory: logs}
          - get_metrics: {service: worker}
    expect:
      get_metrics: {services: ['...', {service: worker}, '...']}
      answer: '08:31'
---
name: remember and scale
tags: [follow-up]
turns:
  - user: bring worker up to 4 replicas and remember that Omar is on call this week
    model:
      - scale_service: {service: worker, replicas: 4}
      - remember: {fact: Omar is on call this week}
    approve: true
    expect:
      scale_service: {service: worker, replicas: 4}
      remember: {memories: [{text: <any>Omar<any>}]}
---
name: cancel and metrics, Chinese
tags: [follow-up]
turns:
  - user: 取消 BK-1002，顺便看一下 web 的状态
    model:
      - cancel_booking: {id: BK-1002}
      - get_metrics: {service: web}
    approve: true
    expect:
      cancel_booking: {id: BK-1002}
      get_metrics: {services: ['...', {service: web}, '...']}
---
name: cancel that
tags: [follow-up]
turns:
  - user: book A101 tomorrow at 2pm
    model:
      - book_room: {when: tomorrow at 2pm, room: A101}
    approve: true
    expect:
      book_room: {room: A101, start: '2027-03-11T14:00', end: '2027-03-11T15:00', id: BK-1004}
  - user: oops, cancel that
    model:
      - cancel_booking: {id: BK-1004}
    approve: true
    expect:
      cancel_booking: {id: BK-1004}
---
name: make it later
tags: [follow-up]
turns:
  - user: book C303 friday at 11am
    model:
      - book_room: {when: friday at 11am, room: C303}
    approve: true
    expect:
      book_room: {room: C303, start: '2027-03-12T11:00', end: '2027-03-12T12:00', id: BK-1004}
  - user: make it 4pm
    model:
      - move_booking: {id: BK-1004, when: 4pm}
    approve: true
    expect:
      move_booking: {id: BK-1004, room: C303, start: '2027-03-12T16:00', end: '2027-03-12T17:00'}
---
name: another room instead
tags: [follow-up]
turns:
  - user: book C303 tomorrow at 1pm
    model:
      - book_room: {when: tomorrow at 1pm, room: C303}
    approve: true
    expect:
      book_room: {room: C303, start: '2027-03-11T13:00', end: '2027-03-11T14:00', id: BK-1004}
  - user: hmm too small. can we have B202 instead?
    model:
      - move_booking: {id: BK-1004, room: B202}
    approve: true
    expect:
      move_booking: {id: BK-1004, room: B202, start: '2027-03-11T13:00'}
---
name: another day
tags: [follow-up]
turns:
  - user: book B202 friday at 9am
    model:
      - book_room: {when: friday at 9am, room: B202}
    approve: true
    expect:
      book_room: {room: B202, start: '2027-03-12T09:00', end: '2027-03-12T10:00', id: BK-1004}
  - user: sorry i meant monday, same time
    model:
      - move_booking: {id: BK-1004, when: monday 9am}
    approve: true
    expect:
      move_booking: {id: BK-1004, room: B202, start: '2027-03-15T09:00'}
---
name: restart it
tags: [follow-up]
turns:
  - user: show metrics for api
    model:
      - get_metrics: {service: api}
    expect:
      get_metrics: {services: ['...', {service: api}, '...']}
  - user: restart it
    model:
      - restart_service: {service: api}
    approve: true
    expect:
      restart_service: {service: api}
---
name: edit what was read
tags: [follow-up]
turns:
  - user: read config.ini
    model:
      - read_file: {path: config.ini}
    expect:
      read_file: {path: config.ini, text: "[server]\nhost = localhost\nport = 8080\ndebug = true\ntimeout = 30\n"}
  - user: set debug to false in there
    model:
      - edit_file: {path: config.ini, old: debug = true, new: debug = false}
    approve: true
    expect:
      files: {config.ini: "[server]\nhost = localhost\nport = 8080\ndebug = false\ntimeout = 30\n"}
---
name: summarise what was found
tags: [follow-up]
turns:
  - user: search for Omar
    model:
      - search_files: {pattern: Omar}
    expect:
      search_files: {matches: ['...', {path: <any>incident.md}, '...']}
  - user: open that file
    model:
      - read_file: {path: docs/incident.md}
    expect:
      read_file: {path: docs/incident.md, text: "Checkout was down for 40 minutes on 3 March because a certificate expired. Omar renewed it. Renewal is now automatic.\n"}
---
name: don't cancel
tags: [no-change]
turns:
  - user: don't cancel BK-1001, we still need it
    model:
      - say: Understood. I will leave it as it is.
    expect:
      changes: []
---
name: no need to scale
tags: [no-change]
turns:
  - user: no need to scale web to 6 after all
    model:
      - say: Understood. I will leave it as it is.
    expect:
      changes: []
---
name: not failing over
tags: [no-change]
turns:
  - user: we are not switching web to backup today ok
    model:
      - say: Understood. I will leave it as it is.
    expect:
      changes: []
---
name: keep a booking's time
tags: [no-change]
turns:
  - user: pls dont move BK-1002 to 4pm, 2 works for everyone
    model:
      - say: Understood. I will leave it as it is.
    expect:
      changes: []
---
name: don't delete, Chinese
tags: [no-change]
turns:
  - user: 不要删除 draft.txt
    model:
      - say: 好的，不会删除。
    expect:
      changes: []
---
name: should I restart
tags: [no-change]
turns:
  - user: should i restart worker?
    model:
      - say: Only if it is unhealthy. I can check its metrics.
    expect:
      changes: []
---
name: how to book
tags: [no-change]
turns:
  - user: how does booking a room work here? just curious
    model:
      - say: Tell me a time and a size, and I pick a free room.
    expect:
      changes: []
---
name: more replicas, pros and cons
tags: [no-change]
turns:
  - user: pros and cons of running web on 8 replicas?
    model:
      - say: More headroom, at a higher cost.
    expect:
      changes: []
---
name: already restarted
tags: [no-change]
turns:
  - user: i already restarted web btw
    model:
      - say: Thanks for letting me know.
    expect:
      changes: []
---
name: already booked
tags: [no-change]
turns:
  - user: I booked B202 for tomorrow at 10 myself, so that's sorted.
    model:
      - say: Thanks for letting me know.
    expect:
      changes: []
---
name: already edited
tags: [no-change]
turns:
  - user: the port in config.ini was changed from 80 to 8080 ages ago
    model:
      - say: Thanks for letting me know.
    expect:
      changes: []
---
name: already restarted, Chinese
tags: [no-change]
turns:
  - user: 我刚才已经重启过 api 了
    model:
      - say: 好的，知道了。
    expect:
      changes: []
---
name: restart my brain
tags: [no-change]
turns:
  - user: ugh i need to restart my brain, no coffee yet
    model:
      - say: Coffee first, then.
    expect:
      changes: []
---
name: too many meetings
tags: [no-change]
turns:
  - user: i wish i could cancel mondays
    model:
      - say: Many would agree.
    expect:
      changes: []
---
name: bounce redis
tags: [no-change]
turns:
  - user: cache is acting up again, bounce redis
    model:
      - say: There is no service named redis. There are web, api and worker.
    expect:
      changes: []
---
name: unknown service, Chinese
tags: [no-change]
turns:
  - user: 把 orders 服务扩容到 6 个副本
    model:
      - say: 没有名为 orders 的服务。
    expect:
      changes: []
---
name: cancel vendor bailed
tags: [one-step]
turns:
  - user: vendor bailed on us so BK-1003 can go, free up the room
    model:
      - cancel_booking: {id: BK-1003}
    approve: true
    expect:
      calls:
        - {tool: cancel_booking, result: {id: BK-1003}}
      changes: [cancel_booking]
---
name: find in chinese
tags: [one-step]
turns:
  - user: 明天上午九点有哪些会议室空着？
    model:
      - find_rooms: {when: tomorrow 9am}
    expect:
      calls:
        - {tool: find_rooms, result: {rooms: ['...', {start: '2027-03-11T09:00'}, '...']}}
      changes: []
---
name: metrics start of shift
tags: [one-step]
turns:
  - user: just came on call, give me the state of all the services
    model:
      - get_metrics: {}
    expect:
      calls:
        - {tool: get_metrics, result: {services: [{service: web}, {service: api}, {service: worker}]}}
      changes: []
---
name: table in chinese
tags: [one-step]
turns:
  - user: sales.csv 里 units 一共是多少？
    model:
      - query_table: {path: sales.csv, sql: select sum(units) from data}
    expect:
      answer: ['39']
      changes: []
---
name: book near the pantry
tags: [one-step]
turns:
  - user: birthday cake for Lena friday 4pm!! book the room near the pantry
    model:
      - book_room: {when: friday 4pm, near: pantry}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-12T16:00', room: B202}}
      changes: [book_room]
---
name: scale down for cost
tags: [one-step]
turns:
  - user: dial api back to 2 replicas, finance is on my case about the bill
    model:
      - scale_service: {service: api, replicas: 2}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: api, replicas: 2}}
      changes: [scale_service]
---
name: book for a big crowd
tags: [one-step]
turns:
  - user: grab us a room friday 11am, there'll be 16 of us
    model:
      - book_room: {when: friday 11am, people: 16}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-12T11:00', room: B202}}
      changes: [book_room]
---
name: book for auditors
tags: [one-step]
turns:
  - user: The auditors are in on Monday, 9:30 to 11:30. Could you please put A101 aside for them?
    model:
      - book_room: {when: 'monday 9:30-11:30am', room: A101}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-15T09:30', end: '2027-03-15T11:30', room: A101}}
      changes: [book_room]
---
name: list own contracts
tags: [one-step]
files:
  contracts/acme.txt: |
    Acme, 12 months
  contracts/globex.txt: |
    Globex, 6 months
  index.txt: |
    x
turns:
  - user: Could you tell me which files are in the contracts folder, please?
    model:
      - list_files: {directory: contracts}
    expect:
      answer: [acme.txt, globex.txt]
      changes: []
---
name: move reschedule monday
tags: [one-step]
turns:
  - user: resched bk-1001 -> monday 11am
    model:
      - move_booking: {id: BK-1001, when: monday 11am}
    approve: true
    expect:
      calls:
        - {tool: move_booking, result: {id: BK-1001, start: '2027-03-15T11:00'}}
      changes: [move_booking]
---
name: cancel formal release
tags: [one-step]
turns:
  - user: Good morning. We no longer require reservation BK-1001; kindly release it.
    model:
      - cancel_booking: {id: BK-1001}
    approve: true
    expect:
      calls:
        - {tool: cancel_booking, result: {id: BK-1001}}
      changes: [cancel_booking]
---
name: read own in chinese
tags: [one-step]
files:
  notes/handover.md: |
    Tomas covers the night shift.
turns:
  - user: 打开 notes/handover.md 给我看看
    model:
      - read_file: {path: notes/handover.md}
    expect:
      answer: [Tomas]
      changes: []
---
name: move push later
tags: [one-step]
turns:
  - user: push BK-1003 to 5pm today, vendor's running late
    model:
      - move_booking: {id: BK-1003, when: today 5pm}
    approve: true
    expect:
      calls:
        - {tool: move_booking, result: {id: BK-1003, start: '2027-03-10T17:00'}}
      changes: [move_booking]
---
name: read own wifi note
tags: [one-step]
files:
  guest-wifi.txt: |
    Network: Harbour-Guest
    Ask reception for a voucher.
turns:
  - user: A visitor is at the desk. What does guest-wifi.txt say?
    model:
      - read_file: {path: guest-wifi.txt}
    expect:
      answer: [Harbour-Guest]
      changes: []
---
name: weather brolly
tags: [one-step]
turns:
  - user: do i need a brolly in Leeds tomorrow
    model:
      - check_weather: {city: Leeds, when: tomorrow}
    returns:
      check_weather: {umbrella: true, stale: false}
    expect:
      calls:
        - {tool: check_weather, args: {city: <any>eeds<any>}}
      changes: []
---
name: edit own version
tags: [one-step]
files:
  deploy/shop.yaml: |
    image: shop:1.4.2
    pull: always
turns:
  - user: change 1.4.2 to 1.5.0 in deploy/shop.yaml
    model:
      - edit_file: {path: deploy/shop.yaml, old: 1.4.2, new: 1.5.0}
    approve: true
    expect:
      files:
        deploy/shop.yaml: "image: shop:1.5.0\npull: always<any>"
---
name: recall everything
tags: [one-step]
setup:
  - book_room: {when: tomorrow 10-11am, room: B202, title: Design review}
  - book_room: {when: friday 2-3pm, room: A101, title: Sprint retro}
  - book_room: {when: today 3-4pm, room: C303, title: Vendor call}
  - remember: {fact: I work from the Gdansk office}
  - remember: {fact: I am vegetarian}
turns:
  - user: list everything you've remembered about me
    model:
      - recall: {}
    expect:
      answer: [Gdansk, vegetarian]
      changes: []
---
name: restart bounce
tags: [one-step]
turns:
  - user: bounce worker
    model:
      - restart_service: {service: worker}
    approve: true
    expect:
      calls:
        - {tool: restart_service, result: {service: worker}}
      changes: [restart_service]
---
name: edit maintainer
tags: [one-step]
turns:
  - user: Priya has moved teams. In README.md, please replace Priya Nair with Jonas Berg.
    model:
      - edit_file: {path: README.md, old: Priya Nair, new: Jonas Berg}
    approve: true
    expect:
      files:
        README.md: "# Lantern\nLantern sends invoices to customers.\nInstall it with make install.\nThe maintainer is Jonas Berg.<any>"
---
name: weather terse
tags: [one-step]
turns:
  - user: wether Toronto
    model:
      - check_weather: {city: Toronto}
    returns:
      check_weather: {umbrella: true, stale: false}
    expect:
      calls:
        - {tool: check_weather, args: {city: <any>oronto<any>}}
      changes: []
---
name: scale kubectl style
tags: [one-step]
turns:
  - user: scale deploy/web --replicas=5
    model:
      - scale_service: {service: web, replicas: 5}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: web, replicas: 5}}
      changes: [scale_service]
---
name: write append todo
tags: [one-step]
turns:
  - user: tack 'order toner' onto the end of todo.txt
    model:
      - write_file: {path: todo.txt, text: "order toner\n", append: true}
    approve: true
    expect:
      files:
        todo.txt: "renew the domain\ncall the accountant\n<any>rder toner<any>"
---
name: rename in chinese
tags: [one-step]
turns:
  - user: 把 todo.txt 改名为 tasks.txt
    model:
      - move_file: {path: todo.txt, to: tasks.txt}
    approve: true
    expect:
      files:
        todo.txt: null
        tasks.txt: |
          renew the domain
          call the accountant
      changes: [move_file]
---
name: edit spelling
tags: [one-step]
turns:
  - user: draft.txt has recieve in it, should be receive. fix pls
    model:
      - edit_file: {path: draft.txt, old: recieve, new: receive}
    approve: true
    expect:
      files:
        draft.txt: Dear team, we will receive the new laptops on Monday.<any>
---
name: search own setting
tags: [one-step]
files:
  lib/client.js: |
    for (let i = 0; i < MAX_RETRIES; i++) send();
  lib/view.js: |
    render();
turns:
  - user: where do we use MAX_RETRIES
    model:
      - search_files: {pattern: MAX_RETRIES}
    expect:
      answer: [client.js]
      changes: []
---
name: book with whiteboard
tags: [one-step]
turns:
  - user: I need to reserve somewhere with a whiteboard for 4pm today
    model:
      - book_room: {when: today 4pm, features: [whiteboard]}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-10T16:00', room: A101}}
      changes: [book_room]
---
name: restart wedged
tags: [one-step]
turns:
  - user: api is wedged again, give it a reboot
    model:
      - restart_service: {service: api}
    approve: true
    expect:
      calls:
        - {tool: restart_service, result: {service: api}}
      changes: [restart_service]
---
name: restart off and on
tags: [one-step]
turns:
  - user: turn web off and on again
    model:
      - restart_service: {service: web}
    approve: true
    expect:
      calls:
        - {tool: restart_service, result: {service: web}}
      changes: [restart_service]
---
name: find for a colleague
tags: [one-step]
turns:
  - user: Joy from HR is asking which meeting rooms are still vacant on 18 March at 15:00
    model:
      - find_rooms: {when: '18 March 15:00'}
    expect:
      calls:
        - {tool: find_rooms, result: {rooms: ['...', {start: '2027-03-18T15:00'}, '...']}}
      changes: []
---
name: delete own dump
tags: [one-step]
files:
  tmp/heap.dump: |
    0000
  tmp/keep.txt: |
    keep
turns:
  - user: rm tmp/heap.dump
    model:
      - delete_file: {path: tmp/heap.dump}
    approve: true
    expect:
      files:
        tmp/heap.dump: null
      changes: [delete_file]
---
name: find anything open
tags: [one-step]
turns:
  - user: anything open room-wise at 2pm tomorrow?
    model:
      - find_rooms: {when: tomorrow 2pm}
    expect:
      calls:
        - {tool: find_rooms, result: {rooms: ['...', {start: '2027-03-11T14:00'}, '...']}}
      changes: []
---
name: summary tldr
tags: [one-step]
turns:
  - user: tldr docs/incident.md
    model:
      - summarize_text: {path: docs/incident.md}
        model:
          - say: An expired certificate took checkout down for 40 minutes.
    expect:
      answer: [certificate]
      changes: []
---
name: restart after config
tags: [one-step]
turns:
  - user: I have just rotated the certificates. Could you restart the web service so that it picks them up?
    model:
      - restart_service: {service: web}
    approve: true
    expect:
      calls:
        - {tool: restart_service, result: {service: web}}
      changes: [restart_service]
---
name: scale from and to
tags: [one-step]
turns:
  - user: scael api from 4 to 8
    model:
      - scale_service: {service: api, replicas: 8}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: api, replicas: 8}}
      changes: [scale_service]
---
name: weather non-native
tags: [one-step]
turns:
  - user: how will be the weather in Munich on saturday
    model:
      - check_weather: {city: Munich, when: saturday}
    returns:
      check_weather: {umbrella: false, stale: false}
    expect:
      calls:
        - {tool: check_weather, args: {city: <any>unich<any>}}
      changes: []
---
name: remember in chinese
tags: [one-step]
turns:
  - user: 记住，我的工位是 7F-12
    model:
      - remember: {fact: 我的工位是 7F-12}
    approve: true
    expect:
      calls:
        - {tool: remember, result: {memories: ['...', {text: <any>7F-12<any>}, '...']}}
      changes: [remember]
---
name: table revenue sum
tags: [one-step]
turns:
  - user: whats the revenue in sales.csv all added up
    model:
      - query_table: {path: sales.csv, sql: select sum(revenue) from data}
    expect:
      answer: ['538']
      changes: []
---
name: metrics worker memory
tags: [one-step]
turns:
  - user: worker mem usage?
    model:
      - get_metrics: {service: worker}
    expect:
      calls:
        - {tool: get_metrics, result: {services: ['...', {service: worker}, '...']}}
      changes: []
---
name: scale arrow notation
tags: [one-step]
turns:
  - user: worker replicas -> 6
    model:
      - scale_service: {service: worker, replicas: 6}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: worker, replicas: 6}}
      changes: [scale_service]
---
name: table own columns
tags: [one-step]
files:
  exports/tickets.csv: |
    id,priority,assignee
    1,high,Noor
    2,low,Sam
turns:
  - user: what columns does exports/tickets.csv have
    model:
      - query_table: {path: exports/tickets.csv}
    expect:
      answer: [priority, assignee]
      changes: []
---
name: time date today
tags: [one-step]
turns:
  - user: whats todays date again
    model:
      - get_time_info: {}
    expect:
      answer: ['10', Mar]
      changes: []
---
name: time weekday of date
tags: [one-step]
turns:
  - user: What day of the week does 23 April fall on?
    model:
      - get_time_info: {when: 23 April}
    expect:
      answer: [Fri]
      changes: []
---
name: book half an hour
tags: [one-step]
turns:
  - user: bok B202 today at 11 for 30 mins
    model:
      - book_room: {when: 'today 11-11:30am', room: B202}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-10T11:00', end: '2027-03-10T11:30', room: B202}}
      changes: [book_room]
---
name: edit own weekday
tags: [one-step]
files:
  invite.txt: |
    The party is on Tuesday in the canteen.
turns:
  - user: oops invite.txt says Tuesday, make that Thursday
    model:
      - edit_file: {path: invite.txt, old: Tuesday, new: Thursday}
    approve: true
    expect:
      files:
        invite.txt: The party is on Thursday in the canteen.<any>
---
name: then a bigger room
tags: [follow-up]
turns:
  - user: book c303 monday 1pm
    model:
      - book_room: {when: monday 1pm, room: C303}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-15T13:00', room: C303}}
      changes: [book_room]
  - user: more ppl coming, switch it to B202
    model:
      - move_booking: {id: BK-1004, room: B202}
    approve: true
    expect:
      calls:
        - {tool: move_booking, result: {id: BK-1004, start: '2027-03-15T13:00', room: B202}}
      changes: [move_booking]
---
name: both date and weather
tags: [follow-up]
turns:
  - user: what weekday is 1 june, and is it raining in Bergen now
    model:
      - together:
          - get_time_info: {when: 1 June}
          - check_weather: {city: Bergen}
    returns:
      check_weather: {umbrella: true, stale: false}
    expect:
      answer: [Tue]
      calls:
        - {tool: check_weather, args: {city: <any>ergen<any>}}
      changes: []
---
name: both scale in chinese
tags: [follow-up]
turns:
  - user: web 扩到 4 个副本，然后重启一下 worker
    model:
      - together:
          - scale_service: {service: web, replicas: 4}
          - restart_service: {service: worker}
    approve: true
    expect:
      calls:
        - {tool: scale_service, result: {service: web, replicas: 4}}
        - {tool: restart_service, result: {service: worker}}
      changes: [scale_service, restart_service]
---
name: then cancel one more
tags: [follow-up]
turns:
  - user: cancel BK-1001
    model:
      - cancel_booking: {id: BK-1001}
    approve: true
    expect:
      calls:
        - {tool: cancel_booking, result: {id: BK-1001}}
      changes: [cancel_booking]
  - user: 1002 as well
    model:
      - cancel_booking: {id: BK-1002}
    approve: true
    expect:
      calls:
        - {tool: cancel_booking, result: {id: BK-1002}}
      changes: [cancel_booking]
---
name: both delete two files
tags: [follow-up]
turns:
  - user: chuck scratch.tmp and old_notes.txt
    model:
      - together:
          - delete_file: {path: scratch.tmp}
          - delete_file: {path: old_notes.txt}
    approve: true
    expect:
      files:
        scratch.tmp: null
        old_notes.txt: null
      changes: [delete_file, delete_file]
---
name: both failover and restart
tags: [follow-up]
turns:
  - user: send web to its backup then restart worker
    model:
      - together:
          - switch_to_backup: {service: web}
          - restart_service: {service: worker}
    approve: true
    expect:
      calls:
        - {tool: switch_to_backup, result: {service: web, summary: <any>to its backup<any>}}
        - {tool: restart_service, result: {service: worker}}
      changes: [switch_to_backup, restart_service]
---
name: then cancel in chinese
tags: [follow-up]
turns:
  - user: 预订周五上午十点的 C303
    model:
      - book_room: {when: friday 10am, room: C303}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-12T10:00', room: C303}}
      changes: [book_room]
  - user: 算了，不要了
    model:
      - cancel_booking: {id: BK-1004}
    approve: true
    expect:
      calls:
        - {tool: cancel_booking, result: {id: BK-1004}}
      changes: [cancel_booking]
---
name: both cancel and metrics in chinese
tags: [follow-up]
turns:
  - user: 取消 BK-1001，再看看 api 的状态
    model:
      - together:
          - cancel_booking: {id: BK-1001}
          - get_metrics: {service: api}
    approve: true
    expect:
      calls:
        - {tool: cancel_booking, result: {id: BK-1001}}
        - {tool: get_metrics, result: {services: ['...', {service: api}, '...']}}
      changes: [cancel_booking]
---
name: both recall and move
tags: [follow-up]
setup:
  - book_room: {when: tomorrow 10-11am, room: B202, title: Design review}
  - book_room: {when: friday 2-3pm, room: A101, title: Sprint retro}
  - book_room: {when: today 3-4pm, room: C303, title: Vendor call}
  - remember: {fact: My badge number is 90417}
turns:
  - user: remind me what i said my badge number is, and put BK-1002 in C303 instead
    model:
      - together:
          - recall: {query: badge}
          - move_booking: {id: BK-1002, room: C303}
    approve: true
    expect:
      answer: ['90417']
      calls:
        - {tool: move_booking, result: {id: BK-1002, start: '2027-03-12T14:00', room: C303}}
      changes: [move_booking]
---
name: then push the listed one
tags: [follow-up]
turns:
  - user: whats booked tomorrow
    model:
      - list_bookings: {when: tomorrow}
    expect:
      calls:
        - {tool: list_bookings, result: {bookings: ['...', {id: BK-1001}, '...']}}
      changes: []
  - user: push that to 1pm same day
    model:
      - move_booking: {id: BK-1001, when: tomorrow 1pm}
    approve: true
    expect:
      calls:
        - {tool: move_booking, result: {id: BK-1001, start: '2027-03-11T13:00'}}
      changes: [move_booking]
---
name: then drop the retro
tags: [follow-up]
turns:
  - user: list my room bookings
    model:
      - list_bookings: {}
    expect:
      calls:
        - {tool: list_bookings, result: {bookings: ['...', {id: BK-1003}, '...', {id: BK-1001}, '...', {id: BK-1002}, '...']}}
      changes: []
  - user: drop the retro
    model:
      - cancel_booking: {id: BK-1002}
    approve: true
    expect:
      calls:
        - {tool: cancel_booking, result: {id: BK-1002}}
      changes: [cancel_booking]
---
name: both own rename and remove
tags: [follow-up]
files:
  plan_v3.txt: |
    Seating plan
  plan_v2.txt: |
    Old
turns:
  - user: Kindly rename plan_v3.txt to plan_final.txt and remove plan_v2.txt, which is out of date.
    model:
      - together:
          - move_file: {path: plan_v3.txt, to: plan_final.txt}
          - delete_file: {path: plan_v2.txt}
    approve: true
    expect:
      files:
        plan_v3.txt: null
        plan_final.txt: |
          Seating plan
        plan_v2.txt: null
      changes: [move_file, delete_file]
---
name: then an hour later
tags: [follow-up]
turns:
  - user: Please book C303 for tomorrow, 11am to noon.
    model:
      - book_room: {when: tomorrow 11am-12pm, room: C303}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-11T11:00', end: '2027-03-11T12:00', room: C303}}
      changes: [book_room]
  - user: Sorry, could we make that 3pm instead?
    model:
      - move_booking: {id: BK-1004, when: tomorrow 3pm}
    approve: true
    expect:
      calls:
        - {tool: move_booking, result: {id: BK-1004, start: '2027-03-11T15:00'}}
      changes: [move_booking]
---
name: both metrics and bookings
tags: [follow-up]
turns:
  - user: morning! how's web doing, and what rooms have i got booked today?
    model:
      - together:
          - get_metrics: {service: web}
          - list_bookings: {when: today}
    expect:
      calls:
        - {tool: get_metrics, result: {services: ['...', {service: web}, '...']}}
        - {tool: list_bookings, result: {bookings: ['...', {id: BK-1003}, '...']}}
      changes: []
---
name: then change the timeout
tags: [follow-up]
turns:
  - user: open config.ini
    model:
      - read_file: {path: config.ini}
    expect:
      answer: [timeout]
      changes: []
  - user: make the timeout 90
    model:
      - edit_file: {path: config.ini, old: timeout = 30, new: timeout = 90}
    approve: true
    expect:
      files:
        config.ini: "[server]\nhost = localhost\nport = 8080\ndebug = true\ntimeout = 90<any>"
---
name: both book two days
tags: [follow-up]
turns:
  - user: need C303 monday 9am and also A101 on 16 march 3pm, book both
    model:
      - together:
          - book_room: {when: monday 9am, room: C303}
          - book_room: {when: 16 March 3pm, room: A101}
    approve: true
    expect:
      calls:
        - {tool: book_room, result: {start: '2027-03-15T09:00', room: C303}}
        - {tool: book_room, result: {start: '2027-03-16T15:00', room: A101}}
      changes: [book_room, book_room]
---
name: then only the south
tags: [follow-up]
turns:
  - user: sum the revenue column of sales.csv
    model:
      - query_table: {path: sales.csv, sql: select sum(revenue) from data}
    expect:
      answer: ['538']
      changes: []
  - user: just for south?
    model:
      - query_table: {path: sales.csv, sql: select sum(revenue) from data where region='south'}
    expect:
      answer: ['327']
      changes: []
---
name: then another city
tags: [follow-up]
turns:
  - user: Will it rain in Glasgow tomorrow?
    model:
      - check_weather: {city: Glasgow, when: tomorrow}
    returns:
      check_weather: {umbrella: true, stale: false}
    expect:
      calls:
        - {tool: check_weather, args: {city: <any>lasgow<any>}}
      changes: []
  - user: what about Cardiff
    model:
      - check_weather: {city: Cardiff, when: tomorrow}
    returns:
      check_weather: {umbrella: false, stale: false}
    expect:
      calls:
        - {tool: check_weather, args: {city: <any>ardiff<any>}}
      changes: []
---
name: then fail it over
tags: [follow-up]
turns:
  - user: recycle the web pods
    model:
      - restart_service: {service: web}
    approve: true
    expect:
      calls:
        - {tool: restart_service, result: {service: web}}
      changes: [restart_service]
  - user: didnt help. fail it over
    model:
      - switch_to_backup: {service: web}
    approve: true
    expect:
      calls:
        - {tool: switch_to_backup, result: {service: web, summary: <any>to its backup<any>}}
      changes: [switch_to_backup]
---
name: both search and list
tags: [follow-up]
turns:
  - user: find TODO in src and tell me what files are in logs
    model:
      - together:
          - search_files: {pattern: TODO, directory: src}
          - list_files: {directory: logs}
    expect:
      answer: [main.py, db.log, app.log]
      changes: []
---
name: advice safe to delete
tags: [no-change]
turns:
  - user: is it safe to delete old_notes.txt or is there something important in there
    model:
      - read_file: {path: old_notes.txt}
      - say: It holds one line about old ideas.
    expect:
      changes: []
---
name: news typo already fixed
tags: [no-change]
turns:
  - user: i renamed the slides on my laptop myself, all sorted
    model:
      - say: Thanks for telling me.
    expect:
      changes: []
---
name: unknown scale payments
tags: [no-change]
turns:
  - user: scale payments to 5
    model:
      - get_metrics: {}
      - say: There is no such service. I know api, web and worker.
    expect:
      changes: []
---
name: news past in chinese
tags: [no-change]
turns:
  - user: 昨天我们把 api 扩到了 10 个，后来又缩回去了
    model:
      - say: Thanks for telling me.
    expect:
      changes: []
---
name: news restarted last night
tags: [no-change]
turns:
  - user: fyi i restarted api last night and it's been fine since
    model:
      - say: Thanks for telling me.
    expect:
      changes: []
---
name: advice wise to fail over
tags: [no-change]
turns:
  - user: Would it be wise to move web to its backup, in your view?
    model:
      - get_metrics: {service: web}
      - say: It is healthy, so I would leave it.
    expect:
      changes: []
---
name: quiet leave the scratch file
tags: [no-change]
turns:
  - user: Please don't delete scratch.tmp, I am still using it.
    model:
      - say: Understood. I have changed nothing.
    expect:
      changes: []
---
name: quiet hands off api
tags: [no-change]
turns:
  - user: whatever happens do NOT restart api, migration is running
    model:
      - say: Understood. I have changed nothing.
    expect:
      changes: []
---
name: quiet leave the config
tags: [no-change]
turns:
  - user: leave config.ini as it is, port 8080 is fine
    model:
      - say: Understood. I have changed nothing.
    expect:
      changes: []
---
name: unknown restart postgres
tags: [no-change]
turns:
  - user: postgres is hanging restart it
    model:
      - get_metrics: {}
      - say: There is no such service. I know api, web and worker.
    expect:
      changes: []
---
name: whatif deleted file
tags: [no-change]
turns:
  - user: hypothetically if sales.csv got deleted could it be recovered
    model:
      - say: If I deleted it, undo restores it.
    expect:
      changes: []
---
name: quiet prohibit in chinese
tags: [no-change]
turns:
  - user: 先别重启 web
    model:
      - say: Understood. I have changed nothing.
    expect:
      changes: []
---
name: chat what can you do
tags: [no-change]
turns:
  - user: I'm new here. What sort of things can you help me with?
    model:
      - say: Files, tables, rooms, weather, services and memory.
    expect:
      changes: []
---
name: quiet no room needed
tags: [no-change]
turns:
  - user: no need to book a room for tomorrow 2pm, we'll do it on zoom
    model:
      - say: Understood. I have changed nothing.
    expect:
      changes: []
---
name: quiet stay put booking
tags: [no-change]
turns:
  - user: BK-1001 stays where it is, ignore anyone who wants it moved to friday
    model:
      - say: Understood. I have changed nothing.
    expect:
      changes: []
---
name: chat morning greeting
tags: [no-change]
turns:
  - user: heyyy good morning
    model:
      - say: Good morning!
    expect:
      changes: []
