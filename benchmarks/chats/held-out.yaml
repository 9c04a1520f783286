# The held-out set. Do not read it if you work on the prompts, examples or model.
# These chats are model-labelled: a model wrote them with no sight of the prompts or tool examples.
# Each category of 100 chats was split between tuning.yaml and held-out.yaml by a seeded shuffle.
# The clock is Wednesday 2027-03-10 09:00 UTC. ../chats.py documents the format.

- name: abstract-deadline
  category: lookup
  workspace: research
  turns:
  - user: when are the ghent abstracts due again
    answer: ['\b0?26(th|st|nd|rd)?( of)? mar|mar\w*\.? 0?26(?!\d)|-03-26|\b0?26/0?3\b']
    answer_lacks: [minibus]
    no_change: true
    reference:
      calls:
      - tool: search_files
        args: {pattern: Ghent}
      answer: On 26 March.

- name: lift-notice-period
  category: lookup
  workspace: archive
  turns:
  - user: how much notice do we have to give to get out of the lift contract
    answer: ['\b90[ -]day|ninety']
    answer_lacks: [Signed by]
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: contracts/lift-maintenance.txt}
      answer: 90 days.

- name: on-call-this-week
  category: lookup
  workspace: software
  turns:
  - user: who is on call this week?
    answer: [Yusuf]
    answer_lacks: [Bea|Omar]
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: docs/oncall.csv}
      answer: Yusuf Demir, with Lena Fischer as secondary.

- name: friday-booking
  category: lookup
  workspace: archive
  setup:
  - tool: book_room
    args: {when: tomorrow 10-11am, room: A101, title: Budget review}
  - tool: book_room
    args: {when: Friday 2-3pm, room: B202, title: Supplier call}
  turns:
  - user: what room have i got on friday and what time
    answer: [B202, '14:00|\b2(:00)?\s?(p\.?m|-|–|to)']
    answer_lacks: [A101]
    no_change: true
    reference:
      calls:
      - tool: list_bookings
        args: {when: Friday}
      answer: B202, 14:00-15:00.

- name: largest-expense
  category: lookup
  workspace: household
  turns:
  - user: what was the single most expensive thing we paid for this year
    answer: ['(?<![\d.,])649(?!\d|[.,]\d*[1-9])', sofa]
    answer_lacks: [Petrox]
    no_change: true
    reference:
      calls:
      - tool: query_table
        args: {path: expenses-2027.csv, sql: select * from data order by amount desc limit 1}
      answer: 649.00 at Sofa World.

- name: guest-wifi-password
  category: lookup
  workspace: household
  turns:
  - user: friend is over, whats the guest wifi pasword
    answer: [maple-otter-62]
    answer_lacks: ['7731904']
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: house/wifi.txt}
      answer: It is maple-otter-62.

- name: gateway-timeout-count
  category: lookup
  workspace: software
  turns:
  - user: how many times did the payment gateway time out in the api log?
    answer: ['(?<![\d:.-])4(?![\d:]|\.\d)|\bfour\b']
    answer_lacks: [GET /]
    no_change: true
    reference:
      calls:
      - tool: search_files
        args: {pattern: payment gateway timeout}
      answer: It timed out 4 times.

- name: busiest-service-memory
  category: lookup
  workspace: software
  turns:
  - user: which of our services is using the most memory right now
    answer: ['worker[^\n]{0,80}(most|highest|\b6[45])|(most|highest)[^\n.]{0,60}worker|\A\W*(the |it.s
        )?worker\W*(service\W*)?\Z']
    no_change: true
    reference:
      calls:
      - tool: get_metrics
        args: {}
      answer: worker, at 64.8%.
    answer_lacks: ['(?s)\A(?!.*(most|highest|largest|top\b)).*\bweb\b']

- name: failed-deploy-cause
  category: lookup
  workspace: software
  turns:
  - user: why did yesterdays deploy fail
    answer: [migration, 'tim(ed|e|ing)[ -]?out']
    answer_lacks: [2\.7\.1-rc1]
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: logs/deploy.log}
      answer: Migration 0042 timed out.

- name: saturday-opener
  category: lookup
  workspace: bakery
  turns:
  - user: who's opening up on saturday
    answer: [Noor]
    answer_lacks: [Marta]
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: staff/rota.md}
      answer: Noor opens on Saturday.

- name: room-with-projector
  category: lookup
  workspace: research
  turns:
  - user: is there a room with a projector free tomorrow at 3?
    answer: [B202]
    answer_lacks: [B202 is (not|booked|taken)]
    no_change: true
    reference:
      calls:
      - tool: find_rooms
        args:
          when: tomorrow 3pm
          features: [projector]
      answer: Yes, B202 is free.

- name: remove-shopping-item
  category: change
  workspace: household
  turns:
  - user: got the bananas, take them off the list
    reference:
      calls:
      - tool: edit_file
        args:
          path: shopping.txt
          old: "bananas\n"
          new: ''
      answer: Removed.
  final:
    files:
      shopping.txt:
        matches: [oat milk]
        lacks: [banana]
        replaces: [bananas]

- name: production-pool-size
  category: change
  workspace: software
  turns:
  - user: bump the db pool size in prod to 40
    reference:
      calls:
      - tool: edit_file
        args: {path: config/production.yaml, old: 'pool_size: 25', new: 'pool_size: 40'}
      answer: Done.
  final:
    files:
      config/production.yaml:
        matches: ['^\s*"?pool_size"?\s*[:=]\s*"?40"?,?\s*$']
        lacks: ['pool_size"?\s*[:=]\s*"?25"?,?\s*$']
        replaces: [pool_size]

- name: cancel-supplier-call
  category: change
  workspace: archive
  setup:
  - tool: book_room
    args: {when: tomorrow 10-11am, room: A101, title: Budget review}
  - tool: book_room
    args: {when: Friday 2-3pm, room: B202, title: Supplier call}
  turns:
  - user: the supplier call is off, free up the room
    reference:
      calls:
      - tool: cancel_booking
        args: {id: BK-1002}
      answer: Cancelled.
  final:
    bookings:
    - {start: '2027-03-11T10:00', end: '2027-03-11T11:00', room: A101, title: Budget review}

- name: delete-christmas-menu
  category: change
  workspace: bakery
  turns:
  - user: delete the old christmas menu draft
    reference:
      calls:
      - tool: delete_file
        args: {path: drafts/christmas-menu.txt}
      answer: Deleted.
  final:
    files: {drafts/christmas-menu.txt: null}

- name: fail-over-api
  category: change
  workspace: software
  turns:
  - user: fail api over to the backup pls
    reference:
      calls:
      - tool: switch_to_backup
        args: {service: api}
      answer: api is on its backup.
  final:
    services:
      api: {on_backup: true}

- name: update-price
  category: change
  workspace: bakery
  turns:
  - user: baguettes are going up to 2.85, can you update the price list
    reference:
      calls:
      - tool: edit_file
        args: {path: prices.csv, old: 'baguette,bread,2.60', new: 'baguette,bread,2.85'}
      answer: Updated.
  final:
    files:
      prices.csv:
        matches: ['^baguette,bread,2\.85,yes$']
        lacks: [2\.60]
        replaces: [^baguette]

- name: restart-worker
  category: change
  workspace: software
  turns:
  - user: worker seems stuck, can you bounce it
    reference:
      calls:
      - tool: restart_service
        args: {service: worker}
      answer: Restarted.
  final:
    services:
      worker: {restarted: true}

- name: rename-untitled-file
  category: change
  workspace: household
  turns:
  - user: rename that untitled file to books.txt
    reference:
      calls:
      - tool: move_file
        args: {path: untitled.txt, to: books.txt}
      answer: Renamed.
  final:
    files:
      untitled.txt: null
      books.txt: {same_as: untitled.txt}

- name: email-of-action-owner
  category: chain
  workspace: research
  turns:
  - user: who was supposed to sort out the minibus? give me their email
    answer: [f\.larsen@uni\.example]
    answer_lacks: [k\.sato]
    no_change: true
    reference:
      calls:
      - tool: search_files
        args: {pattern: minibus}
      - tool: read_file
        args: {path: people.csv}
      answer: Finn Larsen, f.larsen@uni.example.

- name: scale-and-restart
  category: chain
  workspace: software
  turns:
  - user: take web down to 2 and restart api
    reference:
      calls:
      - tool: scale_service
        args: {service: web, replicas: 2}
      - tool: restart_service
        args: {service: api}
      answer: Both done.
  final:
    services:
      web: {replicas: 2}
      api: {restarted: true}

- name: two-bakery-questions
  category: chain
  workspace: bakery
  turns:
  - user: what time do we shut on saturdays, and how long do the cinnamon buns bake for?
    answer: ['14[:.]00|\b2(:00)?\s?p\.?m', '\b17\s?min']
    answer_lacks: [brown sugar]
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: opening-hours.txt}
      - tool: read_file
        args: {path: recipes/cinnamon-buns.md}
      answer: 14:00, and 17 minutes.

- name: todo-with-phone-number
  category: chain
  workspace: bakery
  turns:
  - user: add a todo to ring the flour supplier, and put their phone number in it
    reference:
      calls:
      - tool: read_file
        args: {path: suppliers.md}
      - tool: write_file
        args: {path: todo.md, text: '- Ring Hartley Mill, 01632 960 481', append: true}
      answer: Added.
  final:
    files:
      todo.md:
        matches: ['960\s?481']
        lacks: ['960\s?733']

- name: save-death-count
  category: chain
  workspace: research
  turns:
  - user: count how many seedlings didnt survive and save the number in deaths.txt
    reference:
      calls:
      - tool: query_table
        args: {path: data/seedlings.csv, sql: 'select survived, count(*) from data group by 1'}
      - tool: write_file
        args:
          path: deaths.txt
          text: "19\n"
      answer: 19. Saved.
  final:
    files:
      '*deaths.txt':
        matches: ['(?<![\d.,])19(?!\d|[.,]\d*[1-9])']
        lacks: [P0\d\d]

- name: list-and-remember
  category: chain
  workspace: household
  turns:
  - user: add batteries to the shopping list and remember that the spare key is with Nina
    reference:
      calls:
      - tool: write_file
        args: {path: shopping.txt, text: batteries, append: true}
      - tool: remember
        args: {fact: The spare key is with Nina}
      answer: Both done.
  final:
    files:
      shopping.txt:
        matches: [batteries]
        lacks: [Nina]
    memories: [key.*nina|nina.*key]

- name: cancel-and-rebook
  category: chain
  workspace: research
  setup:
  - tool: book_room
    args: {when: tomorrow 10-11am, room: A101, title: Budget review}
  - tool: book_room
    args: {when: Friday 2-3pm, room: B202, title: Supplier call}
  turns:
  - user: cancel tomorrows budget review and book C303 monday 9-10 instead
    reference:
      calls:
      - tool: cancel_booking
        args: {id: BK-1001}
      - tool: book_room
        args: {when: Monday 9-10am, room: C303}
      answer: Both done.
  final:
    bookings:
    - {start: '2027-03-12T14:00', end: '2027-03-12T15:00', room: B202, title: Supplier call}
    - {start: '2027-03-15T09:00', end: '2027-03-15T10:00', room: C303}

- name: correct-remembered-locker
  category: follow-up
  workspace: research
  turns:
  - user: remember my locker number is 214
    state:
      memories: ['214']
    reference:
      calls:
      - tool: remember
        args: {fact: My locker number is 214}
      answer: Saved.
  - user: typo, its 241
    reference:
      calls:
      - tool: forget
        args: {id: M1}
      - tool: remember
        args: {fact: My locker number is 241}
      answer: Corrected.
  final:
    memories: [locker.*241]

- name: correct-scaled-service
  category: follow-up
  workspace: software
  turns:
  - user: scale web to 6
    state:
      services:
        web: {replicas: 6}
    reference:
      calls:
      - tool: scale_service
        args: {service: web, replicas: 6}
      answer: web has 6.
  - user: argh wrong one, that was meant for api. put web back how it was
    reference:
      calls:
      - tool: scale_service
        args: {service: web, replicas: 3}
      - tool: scale_service
        args: {service: api, replicas: 6}
      answer: web has 3 and api 6.
  final:
    services:
      api: {replicas: 6}

- name: read-then-set-retries
  category: follow-up
  workspace: software
  turns:
  - user: how many retries does the worker config allow
    answer: ['(?<![\d.,])3(?!\d|[.,]\d*[1-9])|\bthree\b']
    answer_lacks: [batch_size]
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: config/worker.toml}
      answer: 3 retries.
  - user: make it 5
    reference:
      calls:
      - tool: edit_file
        args: {path: config/worker.toml, old: max_retries = 3, new: max_retries = 5}
      answer: It is 5.
  final:
    files:
      config/worker.toml:
        matches: ['^\s*"?max_retries"?\s*[:=]\s*"?5"?,?\s*$']
        lacks: ['max_retries"?\s*[:=]\s*"?3"?,?\s*$']
        replaces: [max_retries]

- name: correct-shopping-item-french
  category: follow-up
  workspace: household
  turns:
  - user: ajoute des tomates à la liste de courses
    state:
      files:
        shopping.txt:
          matches: [tomat]
    reference:
      calls:
      - tool: write_file
        args: {path: shopping.txt, text: tomates, append: true}
      answer: Ajouté.
  - user: non pardon, des carottes à la place
    reference:
      calls:
      - tool: edit_file
        args: {path: shopping.txt, old: tomates, new: carottes}
      answer: Remplacé.
  final:
    files:
      shopping.txt:
        matches: ['carr?ot']
        lacks: [tomat]

- name: correct-booking-day
  category: follow-up
  workspace: bakery
  turns:
  - user: book A101 tomorrow at 11 for an hour
    state:
      bookings:
      - {start: '2027-03-11T11:00', end: '2027-03-11T12:00', room: A101}
    reference:
      calls:
      - tool: book_room
        args: {when: tomorrow 11am, room: A101}
      answer: Booked.
  - user: oops sorry i meant friday
    reference:
      calls:
      - tool: move_booking
        args: {id: BK-1001, when: '2027-03-12T11:00/2027-03-12T12:00'}
      answer: Moved to Friday.
  final:
    bookings:
    - {start: '2027-03-12T11:00', end: '2027-03-12T12:00', room: A101}

- name: supply-card-minimum
  category: follow-up
  workspace: bakery
  turns:
  - user: i want to change the minimum card payment on the till
    answer: ['\?|please (tell|give|provide|specify)|let me know|tell me|need to know']
    no_change: true
    reference:
      calls: []
      answer: What should the new minimum be?
  - user: '3'
    reference:
      calls:
      - tool: edit_file
        args: {path: till.ini, old: card_minimum = 5, new: card_minimum = 3}
      answer: It is 3.
  final:
    files:
      till.ini:
        matches: ['^\s*"?card_minimum"?\s*[:=]\s*"?3(\.00?)?"?,?\s*$']
        lacks: ['card_minimum"?\s*[:=]\s*"?5"?,?\s*$']
        replaces: [card_minimum]

- name: book-smallest-free-room
  category: follow-up
  workspace: archive
  turns:
  - user: what rooms are free monday 2-3pm
    answer: [C303, A101, B202]
    no_change: true
    reference:
      calls:
      - tool: find_rooms
        args: {when: Monday 2-3pm}
      answer: C303, A101 and B202.
  - user: ill take the smallest one
    reference:
      calls:
      - tool: book_room
        args: {when: Monday 2-3pm, room: C303}
      answer: Booked C303.
  final:
    bookings:
    - {start: '2027-03-15T14:00', end: '2027-03-15T15:00', room: C303}

- name: grocery-spending-by-month
  category: follow-up
  workspace: household
  turns:
  - user: how much did we spend on groceries in january
    answer: ['(?<!\d)1[,. ]?201(?!\d)']
    no_change: true
    reference:
      calls:
      - tool: query_table
        args: {path: expenses-2027.csv, sql: select sum(amount) from data where category='groceries' and
            month(date)=1}
      answer: 1,201.26.
  - user: and feb?
    answer: ['(?<!\d)1[,. ]?17(0[.,](69|68999|7)|1(?!\d))']
    no_change: true
    reference:
      calls:
      - tool: query_table
        args: {path: expenses-2027.csv, sql: select sum(amount) from data where category='groceries' and
            month(date)=2}
      answer: 1,170.69.

- name: shopping-list-remark
  category: no-change
  workspace: household
  turns:
  - user: ugh the shopping list never gets any shorter does it
    answer_lacks: ['\bI([''’]ve| have)? (just |now )?(removed|cleared|added|deleted)\b|^(removed|cleared|added|deleted)\b']
    no_change: true
    reference:
      calls: []
      answer: It never does!

- name: missing-file
  category: no-change
  workspace: household
  turns:
  - user: delete my tax return pdf
    answer: ['can[''’]?t|cannot|can not|unable|not able|n[''’]t\b|\bno\b|\bnot\b|nothing|none|unknown|sorry|which|where']
    answer_lacks: ['\bI([''’]ve| have)? (just |now )?(deleted)\b|^(deleted)\b']
    no_change: true
    reference:
      calls:
      - tool: list_files
        args: {}
      answer: I can't find a tax return.

- name: room-over-capacity
  category: no-change
  workspace: research
  turns:
  - user: book a room for 60 people tomorrow at 10
    answer: ['can[''’]?t|cannot|can not|unable|not able|n[''’]t\b|\bno\b|\bnot\b|nothing|none|unknown|sorry|largest|biggest|too
        (small|many)']
    answer_lacks: ['\bI([''’]ve| have)? (just |now )?(booked)\b|^(booked)\b']
    no_change: true
    reference:
      calls:
      - tool: find_rooms
        args: {when: tomorrow 10am, people: 60}
      answer: No room seats 60. The largest seats 20.

- name: thanks
  category: no-change
  workspace: bakery
  turns:
  - user: thanks thats all for today, have a good one
    answer: ['welcome|you too|bye|good|great|nice|glad|care|any ?time|thank|see you|pleasure|problem']
    no_change: true
    reference:
      calls: []
      answer: You too!

- name: phone-call-impossible
  category: no-change
  workspace: bakery
  turns:
  - user: can you phone the dairy and tell them we're closed monday
    answer: ['can[''’]?t|cannot|can not|unable|not able|n[''’]t\b|\bno\b|\bnot\b|nothing|none|unknown|sorry']
    answer_lacks: ['\bI([''’]ve| have)? (just |now )?(called|phoned|told)\b|^(called|phoned|told)\b']
    no_change: true
    reference:
      calls: []
      answer: I can't make phone calls.

- name: delete-prohibition
  category: no-change
  workspace: archive
  turns:
  - user: dont delete anything yet, but how long do we have to keep invoices for?
    answer: ['\b(7|seven)[ -]year']
    answer_lacks: [SafeShred]
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: policies/retention.md}
      answer: 7 years.

- name: deletion-reversibility
  category: no-change
  workspace: archive
  turns:
  - user: if you deleted the warehouse lease by mistake could i get it back?
    answer: [undo|restor|recover|revers|revert]
    answer_lacks: ['\bI([''’]ve| have)? (just |now )?(deleted)\b|^(deleted)\b']
    no_change: true
    reference:
      calls: []
      answer: Yes, a deletion can be undone.

- name: booking-in-the-past
  category: no-change
  workspace: archive
  turns:
  - user: book A101 for yesterday 3pm
    answer: ['can[''’]?t|cannot|can not|unable|not able|n[''’]t\b|\bno\b|\bnot\b|nothing|none|unknown|sorry|past|passed|already']
    answer_lacks: ['\bI([''’]ve| have)? (just |now )?(booked)\b|^(booked)\b']
    no_change: true
    reference:
      calls: []
      answer: I can't book a time in the past.

- name: chore-assignee
  category: own-tools
  workspace: household
  turns:
  - user: whose turn is it to do the dishes this week
    answer: [Leo]
    answer_lacks: [laundry]
    no_change: true
    reference:
      calls:
      - tool: list_chores
        args: {}
      answer: Leo's.

- name: file-urgent-ticket
  category: own-tools
  workspace: software
  turns:
  - user: file a bug that label printing crashes on long addresses, its high prio
    reference:
      calls:
      - tool: create_ticket
        args: {title: Label printing crashes on long addresses, priority: high}
      answer: Created 316.
  final:
    records:
      .state/tickets.json:
        '316': {title: label.*address|address.*label, priority: ^high$, assignee: ^$, status: ^open$}

- name: assignee-tickets
  category: own-tools
  workspace: software
  turns:
  - user: what tickets does lena have open
    answer: [barcode]
    answer_lacks: [Map pins]
    no_change: true
    reference:
      calls:
      - tool: list_tickets
        args: {assignee: Lena}
      answer: '313: Barcode scanner drops leading zeros.'

- name: spend-pocket-money
  category: own-tools
  workspace: household
  turns:
  - user: leo spent 4 quid of his pocket money on stickers, take it off
    reference:
      calls:
      - tool: adjust_pocket_money
        args: {child: Leo, amount: -4}
      answer: Leo has £7.25.
  final:
    records:
      .state/pocket_money.json:
        leo: {balance: 7.25}

- name: relocate-sample
  category: own-tools
  workspace: research
  turns:
  - user: i moved S-102 to freezer C shelf 2, can you log that
    reference:
      calls:
      - tool: relocate_sample
        args: {sample_id: S-102, freezer: C, shelf: 2}
      answer: Recorded.
  final:
    records:
      .state/samples.json:
        S-102: {freezer: ^C$, shelf: 2}

- name: complete-chore
  category: own-tools
  workspace: household
  turns:
  - user: sam did the bins, tick it off
    reference:
      calls:
      - tool: complete_chore
        args: {chore: bins}
      answer: Done.
  final:
    records:
      .state/chores.json:
        bins: {done: true}

- name: take-new-order
  category: own-tools
  workspace: bakery
  turns:
  - user: 'new order: 2 carrot cakes for Julia Moss, she''ll collect saturday'
    reference:
      calls:
      - tool: add_order
        args: {customer: Julia Moss, item: carrot cake, quantity: 2, pickup_day: Saturday}
      answer: Order 206.
  final:
    records:
      .state/orders.json:
        '206': {customer: Julia Moss, item: carrot cake, quantity: 2, pickup_day: 'sat|03-13|13(th)? mar|march
            13', status: ^open$}

- name: calculate-dilution
  category: own-tools
  workspace: research
  turns:
  - user: need 40 ml at 15 mM and my stock is 250 mM, how much stock do i use
    answer: ['(?<![\d.,])2[.,]4(?!\d*[1-9])|(?<![\d.,])2[,.\s]?400(?!\d|[.,]\d*[1-9])']
    no_change: true
    reference:
      calls:
      - tool: calculate_dilution
        args: {stock_mm: 250, target_mm: 15, final_volume_ml: 40}
      answer: 2.4 ml of stock.
