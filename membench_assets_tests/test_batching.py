from membench_assets.batching import pack


def test_batches_keep_to_both_limits_and_an_oversized_thing_goes_alone():
    assert list(pack([1, 1, 1, 9, 2, 2, 3, 2], int, 4, 2)) == [[1, 1], [1], [9], [2, 2], [3], [2]]
    assert list(pack([], int, 4)) == []
