"""Map-reduce summarization of text that may exceed the model's context window."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from agentkit.errors import AgentkitError

MAX_CONCURRENT_REQUESTS = 4
MAX_CHUNK_BYTES = 120_000


@dataclass(frozen=True)
class Summarizer:
    ask_model: Callable[[str], Awaitable[str]]
    render_prompt: Callable[..., str]
    """Callback that renders a prompt template from its name and keyword variables."""
    report_progress: Callable[[str, float, float], None]
    context_window: int

    @property
    def chunk_bytes(self) -> int:
        # Reserve 25% of the context window for the prompt and the reply. Prose averages 4 bytes
        # per token, but logs and Chinese text can be as low as 1.5.
        return min(MAX_CHUNK_BYTES, int(self.context_window * 0.75 * 1.5))

    async def summarize_text(self, text: str) -> tuple[str, int]:
        """Return the summary of `text` and the number of chunks that it was split into."""
        if not text.strip():
            raise AgentkitError("There is no text to summarise.")
        text_chunks = split_into_chunks(text, self.chunk_bytes)
        prompt_name = "summarize" if len(text_chunks) == 1 else "summarize_part"
        summaries = await self._summarize_chunks(prompt_name, text_chunks, "Summarising")
        while len(summaries) > 1:
            summary_chunks = split_into_chunks("\n\n".join(summaries), self.chunk_bytes)
            if len(summary_chunks) >= len(summaries):
                raise AgentkitError(
                    "The model's summaries are as long as the text, so they cannot be combined. "
                    "Try another model, or a shorter text."
                )
            summaries = await self._summarize_chunks(
                "summarize_combine", summary_chunks, "Combining"
            )
        return summaries[0], len(text_chunks)

    async def _summarize_chunks(
        self, prompt_name: str, texts: list[str], progress_label: str
    ) -> list[str]:
        summaries: dict[int, str] = {}
        pending_chunks = iter(enumerate(texts))

        async def run_worker() -> None:
            for index, text in pending_chunks:
                prompt = self.render_prompt(
                    prompt_name, text=text, part=index + 1, parts=len(texts)
                )
                if not (summary := (await self.ask_model(prompt)).strip()):
                    raise AgentkitError("The model returned an empty summary. Try again.")
                summaries[index] = summary
                self.report_progress(progress_label, len(summaries), len(texts))

        self.report_progress(progress_label, 0, len(texts))
        workers = [asyncio.ensure_future(run_worker()) for _ in range(MAX_CONCURRENT_REQUESTS)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
        return [summaries[index] for index in range(len(texts))]


def split_into_chunks(text: str, max_bytes: int) -> list[str]:
    """Split `text` into chunks of at most `max_bytes`, preferring paragraph and sentence ends."""
    text_chunks, offset = [], 0
    while offset < len(text):
        chunk = (
            text[offset : offset + max_bytes]
            .encode(errors="replace")[:max_bytes]
            .decode(errors="ignore")
        )
        if offset + len(chunk) < len(text):
            for separator in ("\n\n", "\n", ". ", "。", " "):
                if (separator_index := chunk.rfind(separator, len(chunk) * 3 // 4)) > 0:
                    chunk = chunk[: separator_index + len(separator)]
                    break
        text_chunks.append(chunk)
        offset += len(chunk)
    return text_chunks
