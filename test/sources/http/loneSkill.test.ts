import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { own, zipOf } from "../../archive/archives.js"
import { skillMd, tempTree } from "../../support/files.js"
import { codesOf, namesOf } from "../../support/service.js"
import { answer, failureOf, page, providerAt, serve, singles, skillsAt, wellKnown } from "./site.js"

it.scopedLive("serves the URL of one SKILL.md with one request, and follows its changes", () =>
  Effect.gen(function* () {
    const site = yield* serve({ "/skill.md": `<!-- Generated. -->\n${skillMd("tides")}` })
    const skills = yield* skillsAt(`${site.url}/skill.md?key=SECRET`)
    const skill = yield* skills.get("tides")
    expect([skill.body, skill.path, yield* skills.listResources("tides")]).toEqual([
      "Body.",
      `${site.url}/skill.md`,
      []
    ])
    expect(site.requests.map(({ url }) => url)).toEqual(["/skill.md?key=SECRET"])
    site.routes["/skill.md"] = skillMd("tides", "", "See [the ports](ports.md).")
    yield* skills.refresh
    expect([(yield* skills.get("tides")).body, codesOf(yield* skills.snapshot())]).toEqual([
      "See [the ports](ports.md).",
      ["skill-file-alone"]
    ])
  })
)

it.scopedLive("serves the URL of one archive under its sidecar and its pin, and from the cache in an outage", () =>
  Effect.gen(function* () {
    const sidecar = "policy:\n  allow_implicit_invocation: false"
    const zip = yield* Effect.promise(() =>
      zipOf([
        ["w/SKILL.md", own[1]],
        ["w/a.md", "A"],
        ["w/agents/openai.yaml", sidecar]
      ])
    )
    const site = yield* serve({ "/v2.skill": zip })
    const [url, cache] = [`${site.url}/v2.skill`, { folder: tempTree() }]
    const listed = yield* (yield* skillsAt(url, { cache })).snapshot()
    expect([listed.skills, listed.diagnostics]).toMatchObject([[{ name: "tides", modelInvocable: false }], []])
    const pinned = yield* skillsAt(url, { pins: { tides: `sha256:${"0".repeat(64)}` } })
    expect(yield* failureOf(pinned.get("tides"))).toMatch(/^SkillVerificationFailed/)
    site.routes["/v2.skill"] = answer(503)
    expect(Buffer.from(yield* (yield* skillsAt(url, { cache })).readResource("tides", "a.md")).toString()).toBe("A")
  })
)

it.scopedLive("still finds a site in a folder that is named like a file", () =>
  Effect.gen(function* () {
    const routes = Object.entries(wellKnown(singles("a"))).map(([path, route]) => [`/kit.md${path}`, route])
    for (const folder of [answer(404), answer(403), page, answer(301, { location: "/kit.md/" })]) {
      const site = yield* serve({ ...Object.fromEntries(routes), "/kit.md": folder, "/kit.md/": "a listing" })
      expect(namesOf(yield* (yield* skillsAt(`${site.url}/kit.md`)).list())).toEqual(["a"])
    }
  })
)

it.scopedLive("says why a URL gives no skill", () =>
  Effect.gen(function* () {
    const site = yield* serve({ "/README.md": "# Hello", "/page.md": page, "/a.zip": "text" })
    for (const [file, cause] of [
      ["README.md", "no frontmatter"],
      ["page.md", "page.md answered with an HTML page"],
      ["a.zip", "neither a tar.gz nor a zip"],
      ["gone.md", "there is no file at"]
    ])
      expect(yield* failureOf((yield* providerAt(`${site.url}/${file}`)).list)).toContain(cause)
  })
)
