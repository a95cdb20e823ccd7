from dataclasses import replace

import napari_shape_dynamics as nsd


def test_flags_lead_and_each_spot_is_named_once_before_its_neighbours(pair_result):
    track = pair_result.outlines[1]
    for frame, confidence in (5, 0.1), (6, 0.2), (15, 0.3):
        track[frame] = replace(track[frame], confidence=confidence)
    track[22] = replace(track[22], flag="divides")
    doubts = nsd.frames_to_check(pair_result, 1)
    assert [doubt.frame for doubt in doubts[:3]] == [22, 5, 15]
    assert doubts[0].reason == "divides"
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
