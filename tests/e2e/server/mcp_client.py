"""Talking to `lakepack mcp` through the official client."""

import json

import anyio
from mcp import Client, StdioServerParameters


def converse(lakepack, arguments, talk, mode="auto"):
    command, *words = lakepack.command("mcp", *arguments)
    server = StdioServerParameters(command=command, args=words, env=lakepack.env, cwd=lakepack.home)

    async def connect():
        async with Client(server, mode=mode) as client:
            return await talk(client)

    return anyio.run(connect)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def failure(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text
