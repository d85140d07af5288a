"""A stand-in for `ros2 launch PACKAGE FILE [NAME:=VALUE ...]`, for the XML that we write.

It starts each program once, with the command line that the real one would give it.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import yaml
from ament_index_python import get_package_prefix, get_package_share_directory

INNERMOST = re.compile(r'\$\((var|find-pkg-share|env) ([^$()]+)\)')
QUOTED = re.compile(r'\$\((eval|command) "([^"]*)"\)')


def expand(text, values):
    def value_of(match):
        kind, argument = match.groups()
        if kind == 'command':
            return subprocess.check_output(shlex.split(argument), text=True)
        if kind == 'env':
            return os.environ.get(*argument.split(' ', 1))
        how = {'var': values.__getitem__, 'find-pkg-share': get_package_share_directory}
        return str(how.get(kind, eval)(argument))

    while INNERMOST.search(text):
        text = INNERMOST.sub(value_of, text)
    return QUOTED.sub(value_of, text)


def words(text, values):
    """A substitution stays one word, whatever it holds."""
    return [expand(word, values) for word in re.findall(r'(?:\$\([^)]*\)|\S)+', text)]


def commands(parent, values):
    for element in parent:

        def get(key, default='', element=element, values=values):
            return expand(element.get(key, default), values)

        if not yaml.safe_load(get('if', 'true')) or yaml.safe_load(get('unless', 'false')):
            continue
        match element.tag:
            case 'arg':
                declare(element, values)
            case 'let':
                values[get('name')] = get('value')
            case 'set_env':
                os.environ[get('name')] = get('value')
            case 'group':
                yield from commands(element, dict(values))
            case 'include':
                passed = {arg.get('name'): expand(arg.get('value'), values) for arg in element}
                included = ElementTree.parse(get('file')).getroot()
                for arg in included.findall('arg'):
                    assert arg.get('name') in passed or 'default' in arg.attrib, arg.get('name')
                values |= passed
                yield from commands(included, values)
            case 'executable':
                yield words(element.get('cmd'), values)
            case 'node':
                program = Path(get_package_prefix(get('pkg')), 'lib', get('pkg'), get('exec'))
                arguments = words(element.get('args', ''), values)
                yield [program, *arguments, '--ros-args', *ros_arguments(element, values)]
            case _:
                raise NotImplementedError(element.tag)


def declare(arg, values):
    name = arg.get('name')
    if name not in values:
        if arg.get('default') is None:
            sys.exit(f'missing required argument {name!r}')
        values[name] = expand(arg.get('default'), values)
    if len(arg) and values[name] not in [choice.get('value') for choice in arg]:
        sys.exit(f'Argument "{name}" provided value "{values[name]}" is not valid.')


def ros_arguments(node, values):
    for key, special in ('name', '__node'), ('namespace', '__ns'):
        if node.get(key):
            yield from ('-r', f'{special}:={expand(node.get(key), values)}')
    for child in node:
        given = {key: expand(text, values) for key, text in child.items()}
        if child.tag == 'remap':
            yield from ('-r', f'{given["from"]}:={given["to"]}')
        elif 'from' in given:
            yield from ('--params-file', given['from'])
        else:
            value = given['value'] if given.get('type') == 'str' else yaml.safe_load(given['value'])
            with tempfile.NamedTemporaryFile('w', delete=False) as file:
                yaml.safe_dump({'/**': {'ros__parameters': {given['name']: value}}}, file)
            yield from ('--params-file', file.name)


if __name__ == '__main__':
    package, name, *assignments = sys.argv[1:]
    root = ElementTree.parse(Path(get_package_share_directory(package), 'launch', name)).getroot()
    planned = list(commands(root, dict(each.split(':=', 1) for each in assignments)))
    for process in [subprocess.Popen(command) for command in planned]:
        process.wait()
