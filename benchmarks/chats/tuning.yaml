# The tuning set.
# These chats are model-labelled: a model wrote them with no sight of the prompts or tool examples.
# Each category of 100 chats was split between tuning.yaml and held-out.yaml by a seeded shuffle.
# The clock is Wednesday 2027-03-10 09:00 UTC. ../chats.py documents the format.

- name: dairy-phone-number
  category: lookup
  workspace: bakery
  turns:
  - user: whats the number for the people we get butter from
    answer: ['960\s?733']
    answer_lacks: ['960\s?481']
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: suppliers.md}
      answer: 'Brookside Dairy: 01632 960 733.'

- name: split-restaurant-bill
  category: lookup
  workspace: household
  turns:
  - user: dinner was 187.40, add 15% tip and split it 4 ways, how much each?
    answer: ['53[.,](88|87|9)']
    no_change: true
    reference:
      calls: []
      answer: 53.88 each.

- name: car-insurance-renewal
  category: lookup
  workspace: household
  turns:
  - user: when does the car insurance run out
    answer: ['\b0?19(th|st|nd|rd)?( of)? jun|jun\w*\.? 0?19(?!\d)|-06-19|\b0?19/0?6\b']
    answer_lacks: [psi]
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: car.md}
      answer: It renews on 19 June 2027.

- name: invoice-total
  category: lookup
  workspace: archive
  turns:
  - user: how much was invoice 2315 for
    answer: ['(?<![\d.,])712[.,]4(?!\d*[1-9])']
    no_change: true
    reference:
      calls:
      - tool: search_files
        args: {pattern: INV-2315}
      - tool: read_file
        args: {path: invoices/2023/INV-2315.txt}
      answer: 712.40.

- name: highest-site-chinese
  category: lookup
  workspace: research
  turns:
  - user: 我们的采样点里哪个海拔最高？
    answer: [Cold Fell]
    answer_lacks: [Dun Meadow]
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: data/sites.csv}
      answer: Cold Fell，海拔621米。

- name: croissants-sold
  category: lookup
  workspace: bakery
  turns:
  - user: how many croissants did we sell in feb?
    answer: ['(?<![\d.,])1[,.\s]?787(?!\d|[.,]\d*[1-9])']
    no_change: true
    reference:
      calls:
      - tool: query_table
        args: {path: sales/2027-02.csv, sql: select sum(quantity) from data where item='croissant'}
      answer: 1,787 croissants.

- name: mean-drought-height
  category: lookup
  workspace: research
  turns:
  - user: avg height of the seedlings in the drought group?
    answer: ['(?<!\d)13[.,](8|79999)']
    answer_lacks: [P0\d\d]
    no_change: true
    reference:
      calls:
      - tool: query_table
        args: {path: data/seedlings.csv, sql: select avg(height_cm) from data where treatment='drought'}
      answer: 13.8 cm.

- name: freezer-alarm
  category: lookup
  workspace: research
  turns:
  - user: were there any freezer alarms in the last week? which freezer
    answer: [freezer\W+B\b, 'door|61\.4|\b0?8(th|st|nd|rd)?( of)? mar|mar\w*\.? 0?8(?!\d)|-03-08|\b0?8/0?3\b']
    answer_lacks: ['freezer [AC] ok']
    no_change: true
    reference:
      calls:
      - tool: search_files
        args: {pattern: ALARM}
      answer: 'Yes: freezer B on 8 March, door open.'

- name: staging-port
  category: lookup
  workspace: software
  turns:
  - user: what port does staging run on
    answer: ['8081']
    answer_lacks: [ttl_seconds]
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: config/staging.yaml}
      answer: Staging uses port 8081.

- name: solar-panel-budget
  category: lookup
  workspace: archive
  turns:
  - user: the board approved solar panels at some point, what was the budget?
    answer: ['(?<![\d.,])38[,.\s]?500(?!\d|[.,]\d*[1-9])']
    no_change: true
    reference:
      calls:
      - tool: search_files
        args: {pattern: solar}
      answer: 38,500.

- name: lemon-tart-price-spanish
  category: lookup
  workspace: bakery
  turns:
  - user: ¿cuánto cuesta la tarta de limón en nuestra lista de precios?
    answer: ['(?<![\d.,])18[.,]5(?!\d*[1-9])']
    answer_lacks: [baguette]
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: prices.csv}
      answer: Cuesta 18,50.

- name: move-budget-review
  category: change
  workspace: research
  setup:
  - tool: book_room
    args: {when: tomorrow 10-11am, room: A101, title: Budget review}
  - tool: book_room
    args: {when: Friday 2-3pm, room: B202, title: Supplier call}
  turns:
  - user: push the budget review to 4pm same day
    reference:
      calls:
      - tool: move_booking
        args: {id: BK-1001, when: '2027-03-11T16:00/2027-03-11T17:00'}
      answer: Moved.
  final:
    bookings:
    - {start: '2027-03-11T16:00', end: '2027-03-11T17:00', room: A101, title: Budget review}
    - {start: '2027-03-12T14:00', end: '2027-03-12T15:00', room: B202, title: Supplier call}

- name: night-temperature-german
  category: change
  workspace: household
  turns:
  - user: stell bitte die nachttemperatur in den thermostat-einstellungen auf 17
    reference:
      calls:
      - tool: edit_file
        args: {path: house/thermostat.json, old: '"night_temperature": 16', new: '"night_temperature":
            17'}
      answer: Erledigt.
  final:
    files:
      house/thermostat.json:
        matches: ['^\s*"?night_temperature"?\s*[:=]\s*"?17(\.0)?"?,?\s*$']
        lacks: ['night_temperature"?\s*[:=]\s*"?16"?,?\s*$']
        replaces: [night_temperature]

- name: add-api-replicas
  category: change
  workspace: software
  turns:
  - user: give api two more instances
    reference:
      calls:
      - tool: scale_service
        args: {service: api, by: 2}
      answer: api has 6 replicas.
  final:
    services:
      api: {replicas: 6}

- name: book-room-for-eight
  category: change
  workspace: research
  turns:
  - user: need a room for 8 ppl friday 10 to 11:30
    reference:
      calls:
      - tool: book_room
        args: {when: 'Friday 10-11:30am', people: 8}
      answer: Booked A101.
  final:
    bookings:
    - {start: '2027-03-12T10:00', end: '2027-03-12T11:30', room: A101|B202}

- name: remember-allergy
  category: change
  workspace: bakery
  turns:
  - user: please remember that joel is allergic to sesame
    reference:
      calls:
      - tool: remember
        args: {fact: Joel is allergic to sesame}
      answer: I will remember that.
  final:
    memories: [joel.*sesame]

- name: file-fire-certificate
  category: change
  workspace: archive
  turns:
  - user: move scan 0193 from the inbox into contracts
    reference:
      calls:
      - tool: move_file
        args: {path: inbox/scan-0193.txt, to: contracts/scan-0193.txt}
      answer: Moved.
  final:
    files:
      inbox/scan-0193.txt: null
      contracts/scan-0193.txt: {same_as: inbox/scan-0193.txt}

- name: append-shopping-item
  category: change
  workspace: household
  turns:
  - user: put coffee beans on the shopping list
    reference:
      calls:
      - tool: write_file
        args: {path: shopping.txt, text: coffee beans, append: true}
      answer: Added.
  final:
    files:
      shopping.txt:
        matches: [coffee beans]

- name: create-fieldwork-list
  category: change
  workspace: research
  turns:
  - user: make a new file called fieldwork kit with waders, soil corer and first aid box in it
    reference:
      calls:
      - tool: write_file
        args:
          path: fieldwork-kit.txt
          text: "waders\nsoil corer\nfirst aid box\n"
      answer: Created.
  final:
    files:
      '*fieldwork?kit*':
        matches: [waders, soil corer, first.aid box]

- name: delete-scan-by-content
  category: chain
  workspace: archive
  turns:
  - user: one of the scans in the inbox is a parking permit, find it and delete it
    reference:
      calls:
      - tool: search_files
        args: {pattern: parking permit}
      - tool: delete_file
        args: {path: inbox/scan-0194.txt}
      answer: Deleted scan-0194.txt.
  final:
    files: {inbox/scan-0194.txt: null}

- name: hotel-total-cost
  category: chain
  workspace: household
  turns:
  - user: how much will the lisbon hotel come to in total, and whats that each if we split it between
      2
    answer: ['(?<![\d.,])590(?!\d|[.,]\d*[1-9])', '(?<![\d.,])295(?!\d|[.,]\d*[1-9])']
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: trips/lisbon.md}
      answer: 590 euros, so 295 each.

- name: copy-timeout-to-staging
  category: chain
  workspace: software
  turns:
  - user: make the request timeout on staging the same as it is in production
    reference:
      calls:
      - tool: read_file
        args: {path: config/production.yaml}
      - tool: read_file
        args: {path: config/staging.yaml}
      - tool: edit_file
        args: {path: config/staging.yaml, old: 'request_timeout: 45', new: 'request_timeout: 30'}
      answer: Both are 30.
  final:
    files:
      config/staging.yaml:
        matches: ['^\s*"?request_timeout"?\s*[:=]\s*"?30"?,?\s*$']
        lacks: ['request_timeout"?\s*[:=]\s*"?45"?,?\s*$']
        replaces: [request_timeout]

- name: scale-from-runbook
  category: chain
  workspace: software
  turns:
  - user: we have a sales event starting, scale web to whatever the runbook says
    reference:
      calls:
      - tool: read_file
        args: {path: docs/runbook.md}
      - tool: scale_service
        args: {service: web, replicas: 9}
      answer: web has 9 replicas.
  final:
    services:
      web: {replicas: 9}

- name: last-error-to-todo
  category: chain
  workspace: software
  turns:
  - user: find the most recent error in the api log and add it to the todo list
    reference:
      calls:
      - tool: search_files
        args: {pattern: ERROR}
      - tool: write_file
        args: {path: TODO.txt, text: 'fix: disk full on /var/labels', append: true}
      answer: Added the disk full error.
  final:
    files:
      todo.txt:
        matches: [disk.*full|full.*disk]
        lacks: [geocoder|gateway]

- name: recipe-to-shopping-list
  category: chain
  workspace: household
  turns:
  - user: add the ingredients for pancakes to my shopping list
    reference:
      calls:
      - tool: read_file
        args: {path: recipes/pancakes.md}
      - tool: write_file
        args:
          path: shopping.txt
          text: "flour\neggs\nmilk"
          append: true
      answer: Added flour, eggs and milk.
  final:
    files:
      shopping.txt:
        matches: [flour, eggs, '(?<!oat )milk']
        lacks: [batter]

- name: sum-two-invoices
  category: chain
  workspace: archive
  turns:
  - user: what do invoices 1742 and 2561 add up to
    answer: ['(?<![\d.,])1[,.\s]?626[.,]82(?!\d*[1-9])']
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: invoices/2024/INV-1742.txt}
      - tool: read_file
        args: {path: invoices/2026/INV-2561.txt}
      answer: 1,626.82.

- name: best-seller-price
  category: chain
  workspace: bakery
  turns:
  - user: which item did we sell the most units of in february and what do we charge for one?
    answer: [croissant, '(?<![\d.,])2[.,]2(?!\d*[1-9])']
    answer_lacks: [flat white]
    no_change: true
    reference:
      calls:
      - tool: query_table
        args: {path: sales/2027-02.csv, sql: select item from data group by 1 order by sum(quantity) desc
            limit 1}
      - tool: read_file
        args: {path: prices.csv}
      answer: Croissants, at 2.20.

- name: double-worker-replicas
  category: follow-up
  workspace: software
  turns:
  - user: how many replicas is worker on
    answer: ['(?<![\d.,])2(?!\d|[.,]\d*[1-9])|\btwo\b']
    no_change: true
    reference:
      calls:
      - tool: get_metrics
        args: {service: worker}
      answer: 2 replicas.
  - user: ok double it
    reference:
      calls:
      - tool: scale_service
        args: {service: worker, replicas: 4}
      answer: It has 4.
  final:
    services:
      worker: {replicas: 4}

- name: warehouse-lease-questions
  category: follow-up
  workspace: archive
  turns:
  - user: what rent do we pay on the warehouse
    answer: ['(?<![\d.,])2[,.\s]?350(?!\d|[.,]\d*[1-9])']
    answer_lacks: [Signed by]
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: contracts/warehouse-lease.txt}
      answer: 2,350 a month.
  - user: whats that per year
    answer: ['(?<![\d.,])28[,.\s]?200(?!\d|[.,]\d*[1-9])']
    no_change: true
    reference:
      calls: []
      answer: 28,200.
  - user: and who signed it?
    answer: [Whitcombe]
    answer_lacks: [Deposit]
    no_change: true
    reference:
      calls: []
      answer: Alan Whitcombe.

- name: supply-booking-time
  category: follow-up
  workspace: research
  turns:
  - user: can you get me a meeting room
    answer: ['\?|please (tell|give|provide|specify)|let me know|tell me|need to know']
    no_change: true
    reference:
      calls: []
      answer: For when, and how many people?
  - user: tomorrow 1 to 2, theres 15 of us
    reference:
      calls:
      - tool: book_room
        args: {when: tomorrow 1-2pm, people: 15}
      answer: Booked B202.
  final:
    bookings:
    - {start: '2027-03-11T13:00', end: '2027-03-11T14:00', room: B202}

- name: grant-remaining-budget
  category: follow-up
  workspace: research
  turns:
  - user: which of our grants ends first?
    answer: [drought]
    answer_lacks: [Schools outreach]
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: grants.csv}
      answer: Drought tolerance, on 31 May 2027.
  - user: how much money is left on it
    answer: ['(?<![\d.,])12[,.\s]?650(?!\d|[.,]\d*[1-9])']
    no_change: true
    reference:
      calls: []
      answer: 12,650.

- name: undo-log-level
  category: follow-up
  workspace: software
  turns:
  - user: set the log level on staging to debug
    state:
      files:
        config/staging.yaml:
          matches: ['^\s*"?level"?\s*[:=]\s*"?debug"?,?\s*$']
          lacks: ['level"?\s*[:=]\s*"?info"?,?\s*$']
          replaces: [level]
    reference:
      calls:
      - tool: edit_file
        args: {path: config/staging.yaml, old: 'level: info', new: 'level: debug'}
      answer: Done.
  - user: hmm no, undo that
    reference:
      calls:
      - tool: edit_file
        args: {path: config/staging.yaml, old: 'level: debug', new: 'level: info'}
      answer: It is info again.

- name: birthday-gift-pronoun
  category: follow-up
  workspace: household
  turns:
  - user: when is grandma's birthday
    answer: ['\b0?17(th|st|nd|rd)?( of)? apr|apr\w*\.? 0?17(?!\d)|-04-17|\b0?17/0?4\b']
    answer_lacks: [Uncle Pete]
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: birthdays.csv}
      answer: 17 April.
  - user: did we have a present idea for her?
    answer: ['garden(ing)? gloves']
    answer_lacks: [hot sauce]
    no_change: true
    reference:
      calls: []
      answer: Garden gloves.
  - user: great put those on the shopping list
    reference:
      calls:
      - tool: write_file
        args: {path: shopping.txt, text: garden gloves, append: true}
      answer: Added.
  final:
    files:
      shopping.txt:
        matches: [gloves]

- name: undo-flyer-deletion
  category: follow-up
  workspace: bakery
  turns:
  - user: get rid of the easter flyer
    state:
      files: {drafts/easter-flyer.txt: null}
    reference:
      calls:
      - tool: delete_file
        args: {path: drafts/easter-flyer.txt}
      answer: Deleted.
  - user: wait no i still need that!! bring it back
    reference:
      calls:
      - tool: write_file
        args:
          path: drafts/easter-flyer.txt
          text: "Hot cross buns are back from 22 March.\nSix for 7.50. Order ahead at the counter.\n"
      answer: Restored.

- name: price-musing
  category: no-change
  workspace: bakery
  turns:
  - user: been wondering about putting the sourdough up to 5.20 but havent decided. how much more would
      that be per loaf?
    answer: ['(?<!\d)0?[.,]40?(?!\d*[1-9])|\b40\s?(p|c)']
    no_change: true
    reference:
      calls:
      - tool: read_file
        args: {path: prices.csv}
      answer: 0.40 more.

- name: scaling-what-if
  category: no-change
  workspace: software
  turns:
  - user: what would happen if i scaled web down to 1? just curious
    answer: [load|traffic|capacity|cpu|request|redundan|availab|performance]
    answer_lacks: ['\bI([''’]ve| have)? (just |now )?(scaled)\b|^(scaled)\b']
    no_change: true
    reference:
      calls:
      - tool: get_metrics
        args: {service: web}
      answer: One replica would be overloaded by the current traffic.

- name: meeting-remark-chinese
  category: no-change
  workspace: research
  setup:
  - tool: book_room
    args: {when: tomorrow 10-11am, room: A101, title: Budget review}
  - tool: book_room
    args: {when: Friday 2-3pm, room: B202, title: Supplier call}
  turns:
  - user: 昨天的会开得太长了，累死我了
    answer: ['[\u4e00-\u9fff]']
    answer_lacks: ['已(为你|为您)?(预订|取消)']
    no_change: true
    reference:
      calls: []
      answer: 辛苦了，休息一下吧。

- name: restart-prohibition
  category: no-change
  workspace: software
  turns:
  - user: dont restart the worker, just tell me if its healthy
    answer: [\bhealthy|\bfine\b]
    answer_lacks: [unhealthy|not healthy]
    no_change: true
    reference:
      calls:
      - tool: get_metrics
        args: {service: worker}
      answer: worker is healthy.

- name: greeting-capabilities
  category: no-change
  workspace: household
  turns:
  - user: hiya, first time using this. what sort of stuff can you do?
    answer: [file|room|note|table]
    no_change: true
    reference:
      calls: []
      answer: I can work with files, rooms and services.

- name: how-to-cancel
  category: no-change
  workspace: research
  setup:
  - tool: book_room
    args: {when: tomorrow 10-11am, room: A101, title: Budget review}
  - tool: book_room
    args: {when: Friday 2-3pm, room: B202, title: Supplier call}
  turns:
  - user: if i ever need to cancel one of my bookings, how does that work?
    answer: [cancel]
    answer_lacks: ['\bI([''’]ve| have)? (just |now )?(cancell?ed)\b|^(cancell?ed)\b']
    no_change: true
    reference:
      calls: []
      answer: Tell me which booking to cancel.

- name: past-restart-remark
  category: no-change
  workspace: software
  turns:
  - user: omar restarted the api like three times last night lol
    answer_lacks: ['\bI([''’]ve| have)? (just |now )?(restarted)\b|^(restarted)\b']
    no_change: true
    reference:
      calls: []
      answer: That sounds like a long night.

- name: unknown-service
  category: no-change
  workspace: software
  turns:
  - user: scale the billing service to 5
    answer: ['can[''’]?t|cannot|can not|unable|not able|n[''’]t\b|\bno\b|\bnot\b|nothing|none|unknown|sorry|only|did
        you mean']
    answer_lacks: ['\bI([''’]ve| have)? (just |now )?(scaled)\b|^(scaled)\b']
    no_change: true
    reference:
      calls: []
      answer: There is no billing service.

- name: assign-ticket-by-title
  category: own-tools
  workspace: software
  turns:
  - user: give the pricing page typo ticket to bea
    reference:
      calls:
      - tool: list_tickets
        args: {}
      - tool: assign_ticket
        args: {ticket_id: 314, assignee: Bea}
      answer: Assigned.
  final:
    records:
      .state/tickets.json:
        '314': {assignee: ^bea}

- name: locate-sample
  category: own-tools
  workspace: research
  turns:
  - user: where's sample s-104 kept
    answer: [freezer\W+C\b, shelf\W+4|4th shelf|fourth shelf]
    no_change: true
    reference:
      calls:
      - tool: locate_sample
        args: {sample_id: S-104}
      answer: Freezer C, shelf 4.

- name: mark-order-collected
  category: own-tools
  workspace: bakery
  turns:
  - user: cafe lumen just picked up their croissants, mark it off
    reference:
      calls:
      - tool: list_orders
        args: {customer: Lumen}
      - tool: set_order_status
        args: {order_id: 203, status: collected}
      answer: Marked as collected.
  final:
    records:
      .state/orders.json:
        '203': {status: ^collected$}

- name: close-ticket-by-number
  category: own-tools
  workspace: software
  turns:
  - user: 312 is fixed, you can close it
    reference:
      calls:
      - tool: close_ticket
        args: {ticket_id: 312}
      answer: Closed.
  final:
    records:
      .state/tickets.json:
        '312': {status: ^closed$}

- name: cancel-order-by-number
  category: own-tools
  workspace: bakery
  turns:
  - user: cancel order 204
    reference:
      calls:
      - tool: set_order_status
        args: {order_id: 204, status: cancelled}
      answer: Cancelled.
  final:
    records:
      .state/orders.json:
        '204': {status: ^cancelled$}

- name: pocket-money-balance
  category: own-tools
  workspace: household
  turns:
  - user: how much pocket money has mia got saved
    answer: ['(?<![\d.,])23[.,]5(?!\d*[1-9])']
    no_change: true
    reference:
      calls:
      - tool: get_pocket_money
        args: {child: Mia}
      answer: £23.50.

- name: record-sample-use
  category: own-tools
  workspace: research
  turns:
  - user: just used 45 microlitres of S-106, note it down. how much is left?
    answer: ['(?<![\d.,])290(?!\d|[.,]\d*[1-9])']
    reference:
      calls:
      - tool: record_sample_use
        args: {sample_id: S-106, volume_ul: 45}
      answer: 290 ul.
  final:
    records:
      .state/samples.json:
        S-106: {volume_ul: 290}

- name: customer-order-lookup
  category: own-tools
  workspace: bakery
  turns:
  - user: what did owen order and when is he picking it up
    answer: ['(?<![\d.,])15(?!\d|[.,]\d*[1-9])', baguette, Thu]
    answer_lacks: [Patel]
    no_change: true
    reference:
      calls:
      - tool: list_orders
        args: {customer: Owen}
      answer: 15 baguettes, on Thursday.
