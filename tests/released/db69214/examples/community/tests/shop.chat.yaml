turns:
  - user: When is the shop open on Saturday?
    model:
      - json_spec_list_keys: {tool_input: 'data["opening"]'}
      - json_spec_get_value: {tool_input: 'data["opening"]["saturday"]'}
      - say: From 10:00 to 14:00.
    expect:
      json_spec_list_keys: "['weekdays', 'saturday']"
      json_spec_get_value: 10:00-14:00
      changes: []
