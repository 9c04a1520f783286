from agentkit import AgentExecutor, BufferMemory, load_tools

executor = AgentExecutor(
    tools=load_tools(),
    memory=BufferMemory(),
    verbose=True,
    max_iterations=10,
    approve=lambda change: change.tool == "book_room",
)
print(executor.invoke({"input": "Which rooms are free tomorrow 2-3pm?"})["output"])
