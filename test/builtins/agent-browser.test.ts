// Every URL and every answer of the resolver leads to the test's own server, with or without the guard.

import { once } from "node:events"
import type { OutgoingHttpHeaders, RequestListener } from "node:http"
import * as zlib from "node:zlib"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as TestClock from "effect/TestClock"
import * as TestContext from "effect/TestContext"
import { describe, expect, it, vi } from "vitest"
import * as Browser from "../../src/builtins/agent-browser/index.js"
import { nextChild, serve, toolsOf } from "./standard.js"

const setUp = async (listener: RequestListener, options: Browser.Options = {}) => {
  const server = await serve(listener)
  const lookups: Array<string> = []
  const resolve = async (hostname: string) => {
    lookups.push(hostname)
    return ["127.0.0.1"]
  }
  const site = `http://site.test:${server.port}`
  const tools = toolsOf(Browser.layer({ allow: ["site.test"], resolve, ...options }), "agent-browser")
  const url = `${site}/docs/page`
  return {
    ...server,
    site,
    lookups,
    reading: tools.effect("read_page", { url }),
    read: (input = {}) => tools.call("read_page", { url, ...input }),
    fail: (input = {}) => tools.fail("read_page", { url, ...input })
  }
}

const send =
  (body: string | Uint8Array, type = "text/html", headers: OutgoingHttpHeaders = {}): RequestListener =>
  (_, response) =>
    response.writeHead(200, { "content-type": type, ...headers }).end(body)

const redirecting: RequestListener = (request, response) => {
  const location = new URL(request.url ?? "", "http://site.test").searchParams.get("to")
  if (location === null) return send("arrived", "text/plain")(request, response)
  response.writeHead(302, { location: Buffer.from(location).toString("latin1"), "set-cookie": "a=1" }).end()
}

describe("reading", () => {
  it("gives the article with absolute links and code languages, or the full page", async () => {
    const prose = `<p>${"A sentence of the article, which goes on for a while. ".repeat(8)}</p>`.repeat(3)
    const { read, site } = await setUp(
      send(`<!doctype html><html><head><title>A &amp; B</title><script>secret()</script></head><body>
        <nav><a href="/menu">Menu</a></nav><article><h2>Usage</h2>${prose}
        <p><a href="../a_b?x=1&amp;y=2">Next</a> <a href="F_(x)">Wiki</a> <a href="javascript:go()">Go</a>
        <img src="i.png" alt="Chart"></p><p hidden>secret</p>
        <pre><code class="hljs language-ts"><span class="comment">// a_b</span>\nif (a &lt; b) {\n\n\n  f("\`\`\`")\n}\n</code></pre>
        <div class="highlight highlight-source-python"><pre>x = 1<br>y = 2</pre></div></article></body></html>`)
    )
    const { content, ...page } = await read()
    expect(page).toMatchObject({ title: "A & B", view: "article", url: `${site}/docs/page` })
    expect(content).toContain(`[Next](${site}/a_b?x=1&y=2) [Wiki](<${site}/docs/F_(x)>) Go`)
    expect(content).toContain(`![Chart](${site}/docs/i.png)`)
    expect(content).toContain('````ts\n// a_b\nif (a < b) {\n\n\n  f("```")\n}\n````')
    expect(content).toContain("```python\nx = 1\ny = 2\n```")
    expect(content).not.toMatch(/Menu|secret/)
    expect((await read({ view: "full" })).content).toContain(`[Menu](${site}/menu)`)
  })

  it("reads a page that leaves tags out, with its base, lists and tables", async () => {
    const { read, site } = await setUp(
      send(`<!DOCTYPE html><TITLE>T</TITLE><base href="/v2/"><p>One<p><A HREF=x>Two</A>
        <ul><li>Run<pre>a\nb</pre><li>Done</ul><table><tr><th>Name<th>Use<tr><td>long name<td><pre>a|b</pre></table>`)
    )
    const { content } = await read()
    expect(content).toContain(`One\n\n[Two](${site}/v2/x)`)
    expect(content).toMatch(/\* Run\s+\n( +)```\n\1a\n\1b\n\1```\n\* Done/)
    expect(content).toContain("| Name | Use |\n| --- | --- |\n| long name | ``` a\\|b ``` |")
  })

  it("keeps the words of layout tables and linked cards apart", async () => {
    const { read, site } = await setUp(
      send(`<table><tr><td><h1>Title</h1><p>Text</p></td><td><table><tr><td><p>a</p><p>b</p></td></tr></table></td></tr></table>
        <a href="/card"><h3>Card</h3><p>More</p></a><a href="/empty"></a><a href="/icon" aria-label="Home"><svg></svg></a>`)
    )
    const { content } = await read()
    expect(content).toMatch(/^# Title\n\nText\n\n\| a b \|/)
    expect(content).toMatch(/Card More\]/)
    expect(content).toContain(`[Home](${site}/icon)`)
    expect(content).not.toContain("/empty")
  })

  it("keeps every block of a long page, in order", async () => {
    const texts = Array.from({ length: 900 }, (_, index) => `Paragraph ${index} of a page & <its> many pieces`)
    const paragraphs = texts.map((text) => `<p>${text.replace("&", "&amp;").replace("<", "&lt;")}</p>`).join("")
    const { read } = await setUp(send(`&lt;Before&gt;<main><div>${paragraphs}</div></main>After`), {
      maxCharacters: 100_000
    })
    expect((await read({ view: "full" })).content).toBe(["<Before>", ...texts, "After"].join("\n\n"))
  })

  const latin = (text: string) => Buffer.from(text, "latin1")
  it.each([
    ["text/plain; charset=ISO-8859-1", latin("\x93caf\xe9\x94 \x80"), "“café” €"],
    ["text/plain", latin("\x93caf\xe9\x94"), "“café”"],
    ["text/plain; charset=iso-2022-kr", Buffer.from("plain"), "plain"],
    ["text/plain; charset=nonsense", Buffer.from("café"), "café"],
    ['text/plain; charset="Shift_JIS"', latin("\x93\xfa\x96\x7b"), "日本"],
    ["text/plain; charset=koi8-r", Buffer.from("\ufeffcafé"), "café"],
    ["text/plain; charset=utf-8", Buffer.from("\ufeffcafé", "utf16le"), "café"],
    [
      "text/html",
      latin(
        '<!-- <meta charset="koi8-r"> --><meta http-equiv=Content-Type content="text/html; charset=windows-1251">\xe4\xe0'
      ),
      "да"
    ],
    ["text/html; charset=utf-8", Buffer.from("<meta charset=koi8-r>да"), "да"],
    ["application/json", Buffer.from('{"a_b":"<b>"}'), '{"a_b":"<b>"}']
  ])("decodes %s (%#)", async (type, bytes, text) => {
    expect((await (await setUp(send(bytes, type))).read()).content).toBe(text)
  })

  it("pages through one download, and splits no character", async () => {
    const text = `first line\n${"😀".repeat(20)}`
    const { read, fail, requests } = await setUp(send(text, "text/plain"), { maxCharacters: 15 })
    const parts: Array<string> = []
    for (let offset = 0; offset !== undefined; ) {
      const page = await read({ offset })
      parts.push(page.content)
      offset = page.nextOffset
    }
    expect(parts).toEqual(["first line\n", "😀".repeat(7), "😀".repeat(7), "😀".repeat(6)])
    expect((await fail({ offset: 51 })).reason).toBe("InvalidOffset")
    expect(requests).toHaveLength(1)
    await read()
    expect(requests).toHaveLength(2)
  })

  it.each<[string, string, RequestListener]>([
    ["HttpStatus", "404 (Not Found)", (_, response) => response.writeHead(404).end()],
    ["Unsupported", "application/pdf", send("%PDF-", "application/pdf")],
    ["Unsupported", "binary", send("\0\0", "")],
    ["Unsupported", "compression", send("plain", "text/plain", { "content-encoding": "gzip" })],
    ["Unreachable", "ECONNRESET", ({ socket }) => socket.destroy()],
    ["Unreachable", "ECONNRESET", ({ socket }) => socket.end("HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\ncut")],
    ["TooManyRedirects", "10 times", (_, response) => response.writeHead(301, { location: "/" }).end()]
  ])("fails with %s, saying %j", async (reason, words, listener) => {
    expect(await (await setUp(listener)).fail()).toMatchObject({ reason, message: expect.stringContaining(words) })
  })
})

describe("the guard", () => {
  it("refuses loopback by default, however it is written", async () => {
    const { fail, port, requests } = await setUp(redirecting, { allow: undefined })
    for (const host of ["site.test", "127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])
      expect((await fail({ url: `http://${host}:${port}/` })).reason, host).toBe("NotAllowed")
    expect(requests).toEqual([])
  })

  it("judges every redirect", async () => {
    const { fail, port, site, requests } = await setUp(redirecting)
    const via = (target: string) => fail({ url: `${site}/?to=/?to=${target}:${port}/` })
    expect((await via("http://inner.test")).reason).toBe("NotAllowed")
    expect((await via("//127.0.0.1")).reason).toBe("NotAllowed")
    expect((await via("ftp://site.test")).reason).toBe("InvalidUrl")
    expect((await via("http://me:pw@site.test")).reason).toBe("InvalidUrl")
    expect(requests.map(({ hostname }) => hostname)).toEqual(Array(8).fill("site.test"))
  })

  it("connects to the address that it judged, with GET and no cookie", async () => {
    const { read, site, lookups, server } = await setUp(redirecting)
    const seen: Array<unknown> = []
    server.on("request", ({ method, headers }) => seen.push([method, headers.cookie]))
    expect(await read({ url: `${site}/?to=/é` })).toMatchObject({ url: `${site}/%C3%A9`, content: "arrived" })
    expect(lookups).toEqual(["site.test", "site.test"])
    expect(seen).toEqual(Array(2).fill(["GET", undefined]))
  })

  it("refuses credentials without repeating them, and options that it cannot read", async () => {
    const { fail, port, requests } = await setUp(redirecting)
    const { reason, message } = await fail({ url: `http://me:hunter2@site.test:${port}/` })
    expect([reason, message.includes("hunter2"), requests]).toEqual(["InvalidUrl", false, []])
    expect(() => Browser.skill({ allow: ["http://site.test"] })).toThrow("CIDR range")
  })
})

describe("the caps", () => {
  it.each([
    ["gzip", zlib.gzipSync],
    ["br", zlib.brotliCompressSync],
    ["deflate", zlib.deflateSync],
    ["deflate", zlib.deflateRawSync],
    ["identity", (text: string) => text]
  ])("count the bytes of %s once decompressed", async (encoding, pack) => {
    const sized = (size: number) =>
      setUp(send(pack("a".repeat(size)), "text/plain", { "content-encoding": encoding }), { maxBytes: 1000 })
    expect((await (await sized(1000)).read()).totalCharacters).toBe(1000)
    expect((await (await sized(1001)).fail()).reason).toBe("TooLarge")
  })

  const timeOut = <A>(reading: Effect.Effect<unknown, { reason: string }>, ready: Promise<A>) =>
    Effect.gen(function* () {
      const call = yield* Effect.fork(Effect.flip(reading))
      const value = yield* Effect.promise(() => ready)
      yield* TestClock.adjust(30_000)
      expect((yield* Fiber.join(call)).reason).toBe("TimedOut")
      return value
    }).pipe(Effect.provide(TestContext.TestContext), Effect.runPromise)

  it("hang up on a page that never ends", async () => {
    const { reading, server } = await setUp((_, response) => response.write("<p>"))
    const [, response] = await timeOut(reading, once(server, "request"))
    if (!response.closed) await once(response, "close")
  })

  it("kill the HTML parser at the deadline", async () => {
    const { reading } = await setUp(send("<div>a".repeat(100_000)))
    expect((await timeOut(reading, nextChild())).signalCode).toBe("SIGKILL")
  })
})

it("connects directly to the address that it judged, whatever proxy the environment names", async () => {
  const proxy = await serve(send("From the proxy.", "text/plain"))
  for (const name of ["http_proxy", "HTTP_PROXY"]) vi.stubEnv(name, `http://127.0.0.1:${proxy.port}`)
  for (const name of ["no_proxy", "NO_PROXY"]) vi.stubEnv(name, undefined)
  const { read } = await setUp(send("From the site.", "text/plain"))
  expect(JSON.stringify(await read())).toContain("From the site.")
})
