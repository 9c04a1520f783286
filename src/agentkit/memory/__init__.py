"""Short-term and long-term memory.

- Conversation history: `buffer` holds recent turns, which `messages` converts to model input.
  `compaction` summarizes older turns, and `pinned_ids` preserves the ids that they mention.
- Facts: `facts` stores them and `search` ranks them. `entities` links them, and `provenance`
  detects facts derived from untrusted text.
- Episodes: `episode_extraction` derives an example from a finished turn, and `episodes` stores and
  retrieves the examples.
- `retrieval` adds facts and episodes to a request.
"""
