"""The nodes as separate processes, and a probe that plays the drivers and reads the results."""

import fcntl
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from types import MappingProxyType

HERE = Path(__file__).resolve().parent
os.environ.update(
    ROS_AUTOMATIC_DISCOVERY_RANGE='LOCALHOST', ROS_LOCALHOST_ONLY='1', ROS_PYTHON_CHECK_FIELDS='1'
)
for _name in 'ROS_STATIC_PEERS', 'ROS_DISCOVERY_SERVER':
    os.environ.pop(_name, None)
# Last on the path, so each stand-in gives way to a real package.
if not all(map(find_spec, ['tf2_ros', 'message_filters', 'cv_bridge'])):
    sys.path.append(str(HERE / 'stand_ins'))
    os.environ['PYTHONPATH'] = f'{os.environ.get("PYTHONPATH", "")}:{sys.path[-1]}'.lstrip(':')

import rclpy  # noqa: E402
from rcl_interfaces.srv import SetParameters  # noqa: E402
from rclpy.executors import SingleThreadedExecutor  # noqa: E402
from rclpy.parameter import Parameter  # noqa: E402
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy  # noqa: E402

from rock_perception.nodes.depth_camera import BRIDGED_TYPES  # noqa: E402
from rock_perception.nodes.endpoints import message_class  # noqa: E402
from rock_perception.nodes.transport import use_roomy_transport  # noqa: E402
from rock_perception.recordings.message_types import deserialize  # noqa: E402
from rock_perception.recordings.outputs import NAMESPACE, TOPIC_TYPES  # noqa: E402

OK, WARN, ERROR = range(3)
PATIENCE_S = 120  # only a failing test waits this long
OUTPUT_TYPES = TOPIC_TYPES | BRIDGED_TYPES
# With these, nothing is dropped or given up however busy the machine is.
PATIENT = {'live.max_lag_s': 60.0, 'live.max_event_lag_s': 60.0, 'live.timeout_s': 60.0}

_DOMAINS = itertools.cycle(range(40, 100))  # in turn, since a killed node haunts its domain


def wait_for(condition, explain=lambda: ''):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, f'Timed out. {explain()}'
        time.sleep(0.01)
    return result


@contextmanager
def _own_domain():
    for domain in _DOMAINS:
        with Path(tempfile.gettempdir(), f'rock_perception-{os.getuid()}-{domain}').open(
            'w'
        ) as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield domain
            return


class Graph(ExitStack):
    """Everything in one ROS domain of its own. Leaving it stops every process that it started."""

    OWN_GROUP = MappingProxyType({'start_new_session': True})

    def __init__(self, folder):
        super().__init__()
        self.folder, domain = folder, self.enter_context(_own_domain())
        self.environment = {**os.environ, 'ROS_DOMAIN_ID': str(domain), 'ROS_LOG_DIR': str(folder)}
        self.processes, self.reports = {}, {}
        self.received, self.arrivals_s = defaultdict(list), defaultdict(list)
        self._publishers, self._subscriptions = {}, {}
        use_roomy_transport()  # for the probe, as the launch files do for the drivers
        context = rclpy.Context()
        context.init([], initialize_logging=False, domain_id=domain)
        self.callback(context.try_shutdown)
        self.probe = rclpy.create_node('probe', context=context, enable_rosout=False)
        self.callback(self.probe.destroy_node)
        self.executor = SingleThreadedExecutor(context=context)
        self.executor.add_node(self.probe)
        self.probe.create_timer(0.05, lambda: None)
        self._subscribe('/diagnostics', 'diagnostic_msgs/msg/DiagnosticArray', self._note_report)
        self.enter_context(repeating(self.executor.spin_once))
        self.callback(lambda: self.stop(*self.processes, number=signal.SIGTERM))

    def run(self, name, command, **environment):
        with (self.folder / f'{name}.txt').open('w') as log:
            self.processes[name] = subprocess.Popen(
                command, stdout=log, stderr=log, env=self.environment | environment,
                **self.OWN_GROUP,
            )  # fmt: skip
        return self.processes[name]

    def start(self, *names, parameters=None, ros_args=(), wait=True, **environment):
        arguments = ['--ros-args', *ros_args]
        for key, value in (parameters or {}).items():
            arguments += ['-p', f'{key}:={json.dumps(value)}']
        for name in names:
            command = [sys.executable, '-m', 'rock_perception.nodes', name, *arguments]
            self.run(name, command, **environment)
        for name in names if wait else ():
            self.status(f'{name}: faults')

    def stop(self, *names, number=signal.SIGINT):
        """Signals each one's whole group, as a terminal does. Gives the exit codes."""
        processes = [self.processes[name] for name in names]
        for process in processes:
            if process.poll() is None:
                os.killpg(process.pid, number)
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(30)
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        return [process.wait() for process in processes]

    def log(self, name):
        return (self.folder / f'{name}.txt').read_text()

    def wait_for(self, condition):
        def explain():
            reports = [f'{name}: {report}' for name, report in list(self.reports.items())]
            return '\n'.join([*reports, *map(self.log, self.processes)])

        return wait_for(condition, explain)

    def status(self, name, level=None, saying='', where=lambda values: True):
        """Waits for a new report of this part that fits, and gives its values."""
        self.reports.pop(name, None)

        def fitting():
            report = self.reports.get(name)
            fits = report and level in (None, report['level']) and saying in report['message']
            return fits and where(report) and report

        return self.wait_for(fitting)

    def listen(self, *topics, namespace=NAMESPACE):
        for topic in topics:
            if topic not in self._subscriptions:
                self.listen_to(namespace + topic, OUTPUT_TYPES[topic], topic)

    def listen_to(self, topic, msgtype, key=None):
        key = key or topic

        def keep(message):
            self.arrivals_s[key].append(time.monotonic())
            self.received[key].append(message)

        self._subscriptions[key] = self._subscribe(topic, msgtype, keep)

    def fresh(self, topic, count=1):
        """Waits for this many more messages, and gives them."""
        had = len(self.received[topic])
        self.wait_for(lambda: len(self.received[topic]) >= had + count)
        return self.received[topic][had : had + count]

    def offer(self, topic, msgtype, reliable=True):
        if topic not in self._publishers:
            self._publishers[topic] = self.probe.create_publisher(
                message_class(msgtype), topic, _qos(topic, reliable)
            )
        return self._publishers[topic]

    def withdraw(self, topic):
        self.probe.destroy_publisher(self._publishers.pop(topic))
        # The executor keeps the topic alive until its present wait is over.
        self.wait_for(self.executor.create_task(lambda: None).done)

    def connect(self, rows, readers=None):
        """Offers the rows' topics, and waits until each has its readers; one by default."""
        offers = {topic: self.offer(topic, msgtype) for topic, msgtype, *_ in rows}
        needed = dict.fromkeys(offers, 1) | (readers or {})
        self.wait_for(
            lambda: all(o.get_subscription_count() >= needed[t] for t, o in offers.items())
        )

    def send(self, *rows):
        for topic, msgtype, _, data in rows:
            self.offer(topic, msgtype).publish(data)

    def call(self, service_type, name, **fields):
        client = self.probe.create_client(service_type, name)
        self.wait_for(client.service_is_ready)
        answer = client.call_async(service_type.Request(**fields))
        self.wait_for(answer.done)
        return answer.result()

    def set(self, node, name, value):
        values = [Parameter(name, value=value).to_parameter_msg()]
        answer = self.call(SetParameters, f'{NAMESPACE}{node}/set_parameters', parameters=values)
        return answer.results[0]

    def _subscribe(self, topic, msgtype, receive):
        return self.probe.create_subscription(
            message_class(msgtype), topic, lambda data: receive(deserialize(data, msgtype)),
            _qos(topic, reliable=True), raw=True,
        )  # fmt: skip

    def _note_report(self, report):
        for status in report.status:
            values = {pair.key: pair.value for pair in status.values}
            self.reports[status.name] = {'level': status.level, 'message': status.message, **values}


@contextmanager
def repeating(action, period_s=0.0):
    """Does it again and again, on another thread."""
    stop = threading.Event()

    def repeat():
        while not stop.wait(period_s):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _qos(topic, reliable):
    latched = topic == '/tf_static'
    return QoSProfile(
        depth=200,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )
