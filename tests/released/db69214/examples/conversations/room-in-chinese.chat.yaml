version: 1
name: Booking a room in Chinese
tags: [rooms]
now: 2027-03-10T09:00
timezone: Asia/Shanghai
turns:
  - user: 帮我预订今天下午2点的会议室
    model:
      - book_room: {when: 今天下午2点}
      - say: 已为您预订 C303，今天 14:00-15:00。
    approve: true
    expect:
      book_room: {start: "2027-03-10T14:00:00+08:00", end: "2027-03-10T15:00:00+08:00"}
