import sys

import pytest

from agentkit.memory.embeddings import embed_texts

from support.cli import run_cli


def remember_facts(harness, *facts, **options):
    return [
        harness.expect_result("remember", fact=fact, **options)["memories"][0]["id"]
        for fact in facts
    ]


def recall_texts(harness, query=""):
    return [memory["text"] for memory in harness.expect_result("recall", query=query)["memories"]]


def test_a_fact_is_remembered_recalled_and_forgotten(harness, database_backend):
    allergy_id, _ = remember_facts(
        harness, "Remember that I am allergic to peanuts", "Backups run at 02:00"
    )
    assert recall_texts(harness, "peanut allergy") == ["I am allergic to peanuts"]
    assert recall_texts(harness, "the weather") == []
    assert harness.expect_result("forget", id=allergy_id.lower())["memories"][0]["id"] == allergy_id
    assert recall_texts(harness, "peanuts") == []
    assert recall_texts(harness, "What do you know about me?") == ["Backups run at 02:00"]


def test_remember_requires_approval():
    assert run_cli("call", "remember", "fact=I cycle to work", "--json").exit_code == 3
    assert run_cli("call", "recall", "query=cycle", "--json").json["result"]["memories"] == []


def test_keyword_search_matches_chinese_text(harness):
    remember_facts(harness, "我对海鲜过敏", "周报要在周五前提交", "我喜欢靠窗的会议室")
    assert recall_texts(harness, "周报什么时候交？") == ["周报要在周五前提交"]


def test_undo_restores_replaced_and_deleted_facts(harness, database_backend):
    (original_id,) = remember_facts(harness, "I live in Paris")
    change = harness.preview_change("remember", fact="I live in Rome", replaces=[original_id])
    assert 'in place of M1 "I live in Paris"' in change.preview
    remember_facts(harness, "I live in Rome", replaces=[original_id])
    harness.expect_result("forget", id="Rome")
    assert recall_texts(harness) == []
    harness.undo_changes()
    assert recall_texts(harness) == ["I live in Rome"]
    harness.undo_changes()
    assert [
        (memory["id"], memory["text"]) for memory in harness.expect_result("recall")["memories"]
    ] == [(original_id, "I live in Paris")]


@pytest.mark.parametrize(
    ("old_fact", "new_fact"),
    [
        ("I am allergic to E220", "I am allergic to E102"),
        ("I work from home on Mondays", "I work from home on Fridays"),
        ("My name is Sam", "Call me tomorrow"),
        ("I live in Paris", "I live in Rome"),
        ("Li drinks coffee", "Li doesn't drink coffee"),
        ("The door code is aB3", "The door code is Ab3"),
        ("我住在北京", "我现在住在上海"),
    ],
)
def test_new_fact_keeps_similar_facts(harness, old_fact, new_fact):
    remember_facts(harness, old_fact, new_fact)
    assert recall_texts(harness) == [new_fact, old_fact]


def test_repeated_fact_is_stored_once(harness):
    remember_facts(harness, "I like jazz", "I like jazz.")
    assert recall_texts(harness) == ["I like jazz."]


def test_replaces_argument_deletes_the_listed_facts(harness):
    replaced_ids = remember_facts(harness, "I eat anything")
    remember_facts(harness, "I have gone vegan", replaces=replaced_ids)
    assert recall_texts(harness) == ["I have gone vegan"]


@pytest.mark.parametrize(
    ("facts", "question"),
    [
        (["Platform owns api", "Li manages the Platform team", "Li reports to Ana"], "who has api"),
        (["平台团队负责api", "小李管理平台团队"], "api出问题找谁？"),
    ],
)
def test_recall_traverses_entity_links(harness, facts, question):
    remember_facts(harness, "Growth owns web", "Bo manages Growth", *reversed(facts))
    assert recall_texts(harness, question) == facts


def test_workspace_facts_are_scoped_to_their_workspace(harness, tmp_path, monkeypatch):
    remember_facts(harness, "The default branch is main")
    (workspace_fact_id,) = remember_facts(harness, "The default branch is trunk", here=True)
    assert len(recall_texts(harness, "branch")) == 2
    monkeypatch.chdir(tmp_path)
    assert recall_texts(harness, "branch") == ["The default branch is main"]
    assert "No memory" in harness.expect_error("forget", id=workspace_fact_id)


def test_facts_are_isolated_between_users(harness, database_backend):
    (fact_id,) = remember_facts(harness, "I live in Paris")
    assert recall_texts(harness, "Paris")
    harness.overrides["user"] = "someone else"
    assert recall_texts(harness, "Paris") == recall_texts(harness) == []
    assert "Paris" not in harness.expect_error("forget", id=fact_id)
    assert "No memory" in harness.expect_error("remember", fact="x y", replaces=[fact_id])
    remember_facts(harness, "I live in Rome")
    harness.overrides.clear()
    assert recall_texts(harness) == ["I live in Paris"]


def test_forget_rejects_ambiguous_and_partial_matches(harness):
    remember_facts(harness, "The launch is in May", "Li runs the launch")
    assert "Several memories match" in harness.expect_error("forget", id="the launch")
    assert "M1" in harness.expect_error("forget", id="launch in June")
    assert len(recall_texts(harness)) == 2


@pytest.mark.parametrize("fact", ["", " \n", "Remember that", "x" * 1001])
def test_empty_or_oversized_fact_is_rejected(harness, fact):
    assert harness.expect_error("remember", fact=fact)
    assert recall_texts(harness) == []


def test_unavailable_embedding_model_falls_back_to_keyword_search(harness, tmp_path, monkeypatch):
    remember_facts(harness, "I cycle to work")
    monkeypatch.setenv("AGENTKIT_EMBEDDING_MODEL", str(tmp_path / "missing"))
    result = run_cli("call", "recall", "query=cycling")
    assert "I cycle to work" in result.stdout
    assert "failed to load" in result.stderr


def test_missing_onnxruntime_is_reported_once_across_processes(harness, monkeypatch):
    remember_facts(harness, "I cycle to work")
    monkeypatch.setenv("AGENTKIT_EMBEDDING_MODEL", "example/never-downloaded")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    # A caller that cannot display the notice must not consume it.
    monkeypatch.setattr("agentkit.memory.embeddings._encoders", {})
    assert embed_texts(["cycling"]) is None
    results = []
    for _ in range(2):
        monkeypatch.setattr("agentkit.memory.embeddings._encoders", {})
        results.append(run_cli("call", "recall", "query=cycling"))
    assert all("I cycle to work" in result.stdout for result in results)
    assert [result.stderr.count("keywords only") for result in results] == [1, 0]
    assert "Downloading" not in results[0].stderr


def test_semantic_search_matches_paraphrases(harness, embedding_model, database_backend):
    remember_facts(
        harness, "I have a golden retriever called Biscuit", "Backups run at 02:00", "我对海鲜过敏"
    )
    assert recall_texts(harness, "what is my dog's name?") == [
        "I have a golden retriever called Biscuit"
    ]
    remember_facts(harness, "My wife works as a surgeon")
    assert recall_texts(harness, "what is my spouse's job?")[0] == "My wife works as a surgeon"
    assert recall_texts(harness, "周末的电影票") == []


def test_search_diversifies_near_duplicate_results(harness, embedding_model):
    similar_facts = [
        f"{name} is visiting the office in May" for name in ("Al", "Bo", "Cy", "Di", "Ed", "Flo")
    ]
    remember_facts(harness, *similar_facts, "The cleaners come to the office on Wednesday nights")
    assert "cleaners" in str(recall_texts(harness, "who is visiting the office?"))


def test_vectors_have_unit_length(embedding_model):
    vectors = embed_texts(["a room", "word " * 5000, "\ud800"])
    assert (vectors**2).sum(axis=1) == pytest.approx(1, abs=1e-4)
