from dataclasses import replace

import napari_shape_dynamics as nsd


def test_flags_lead_and_each_spot_is_named_once_before_its_neighbours(pair_result):
    track = pair_result.outlines[1]
    for frame, confidence in (5, 0.1), (6, 0.2), (15, 0.3):
        track[frame] = replace(track[frame], confidence=confidence)
    track[22] = replace(track[22], flag="parts in two")
    doubts = nsd.frames_to_check(pair_result, 1)
    assert [doubt.frame for doubt in doubts[:3]] == [22, 5, 15]
    assert doubts[0].reason == "parts in two"
    assert sorted(doubt.frame for doubt in doubts) == list(range(1, 24))


def test_a_lost_stretch_is_listed_by_its_first_frame(pair_result):
    for frame in range(10, 24):
        pair_result.outlines[1][frame] = replace(pair_result.absence(), status="lost", confidence=0.0)
    lost = [doubt[:2] for doubt in nsd.frames_to_check(pair_result) if doubt.reason == "lost"]
    assert lost == [(1, 10)]


def test_a_blank_frame_comes_first_until_it_is_painted(pair, pair_model):
    images = pair.images.copy()
    images[9] = 0
    result = nsd.segment(images, pair_model, pair.seeds)
    assert {doubt[:2] for doubt in nsd.frames_to_check(result, count=2)} == {(1, 9), (300, 9)}
    result.correct(1, 9, pair.truth[9] == 1)
    assert (1, 9) not in [doubt[:2] for doubt in nsd.frames_to_check(result)]


def doubted(result, frames, **changes):
    for frame in frames:
        result.outlines[1][frame] = replace(result.outlines[1][frame], **changes)


def test_the_review_list_has_a_row_for_each_stretch_and_empties_as_they_are_confirmed(pair_result):
    for track in pair_result.outlines.values():
        track.update({t: replace(outline, confidence=0.9, flag="") for t, outline in track.items()})
    doubted(pair_result, range(3, 8), confidence=0.5)
    doubted(pair_result, [5], confidence=0.4)
    doubted(pair_result, range(10, 14), status="predicted", confidence=0.3)
    doubted(pair_result, [20, 21], flag="shatters")
    rows = nsd.review_list(pair_result, [(300, 2, "cut")])
    assert [(row.label, row.frame, row.reason) for row in rows] == [
        (1, 20, "shatters"),
        (300, 2, "redone (cut)"),
        (1, 10, "hidden, so its outline is inferred"),
        (1, 5, "unsure of its outline"),
    ]
    before = pair_result.labels.copy()
    for left, row in zip((3, 2, 1, 0), rows, strict=True):
        pair_result.confirm(row.label, row.frame)
        assert len(nsd.review_list(pair_result, [(300, 2, "cut")])) == left
    assert (pair_result.labels == before).all() and not pair_result.corrected
    doubted(pair_result, [4], confidence=0.1)  # as if an update had made it worse
    assert [row.frame for row in nsd.review_list(pair_result)] == [4]


def test_no_run_changes_a_confirmed_outline(pair_result):
    odd = pair_result.outlines[1][12]
    pair_result.put(1, 9, odd)
    pair_result.confirm(1, 9)
    nsd.update(pair_result, labels=[1])
    assert pair_result.outlines[1][9].patch.iou(odd.patch) == 1


def test_an_unsure_seed_is_listed_once_and_confirming_it_can_be_undone(pair_result):
    result, history = pair_result, nsd.History(pair_result)
    result.put(1, 0, replace(result.outlines[1][0], flag="unsure seed"))
    with history.step("confirm"):
        result.confirm(1, 0)
    assert result.corrected == {(1, 0)} and not result.outlines[1][0].flag
    history.undo()
    rows = nsd.review_list(nsd.update(result, labels=[1]))
    assert [(row.frame, row.reason) for row in rows if row.label == 1] == [(0, "unsure seed")]
