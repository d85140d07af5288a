"""Parameters: what is refused at the start, and what may change later."""

import pytest
from rcl_interfaces.srv import DescribeParameters, GetParameters


@pytest.mark.parametrize(
    ('parameters', 'said'),
    [
        ({'stereo.max_rnage_m': 3.0}, 'stereo.max_rnage_m: unknown key. Did you mean max_range_m?'),
        ({'calibraton': 'rig.yaml'}, 'calibraton: unknown key'),
        ({'stereo.max_range_m': True}, 'should be a valid number'),
        ({'stereo.max_sigma_px': 11}, 'less than or equal to 10'),
        ({'config': 'absent.yaml'}, 'absent.yaml: No such file'),
    ],
)
def test_a_wrong_parameter_stops_the_node_with_the_reason(graph, parameters, said):
    graph.start('stereo_disparity', parameters=parameters, wait=False)
    assert graph.processes['stereo_disparity'].wait() == 1
    assert said in graph.log('stereo_disparity')
    assert 'Traceback' not in graph.log('stereo_disparity')


def test_overrides_win_over_the_file_and_only_valid_changes_are_taken(graph, tmp_path):
    def values():
        answer = graph.call(GetParameters, f'{node}/get_parameters', names=names)
        return [value.double_value for value in answer.values]

    node, names = '/rock_perception/stereo_disparity', ['stereo.min_range_m', 'stereo.max_range_m']
    (tmp_path / 'c.yaml').write_text('stereo:\n  min_range_m: 2\n  max_range_m: 4\n')
    overrides = {'config': str(tmp_path / 'c.yaml'), names[1]: 5, 'events.max_wait_s': 0.1}
    graph.start('stereo_disparity', parameters=overrides)
    assert values() == [2, 5]

    (described,) = graph.call(
        DescribeParameters, f'{node}/describe_parameters', names=names[:1]
    ).descriptors
    (limits,) = described.floating_point_range
    assert (limits.from_value, limits.to_value) == (0.2, 10)
    assert 'nearest surface' in described.description

    assert 'must be less than' in graph.set('stereo_disparity', names[0], 6.0).reason
    for name, value in (names[0], 0.1), ('stereo.max_sigma_px', 0.0), ('stereo.model', 'a.onnx'):
        assert not graph.set('stereo_disparity', name, value).successful
    assert graph.set('stereo_disparity', names[0], 3.0).successful
    assert values() == [3, 5]
