// Random work by a team, an upstream and a careless user, against a plain record of what the lock holds. One service
// and its child stay open throughout, so whatever they remember of an earlier state is put to the test.
import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { createSkills } from "../../src/adapters/promise/index.js"
import { skillMd, tempTree, writeTree } from "../support/files.js"
import { project } from "../support/lock.js"
import { randomOf } from "../support/random.js"
import { namesOf } from "../support/service.js"

const NAMES = ["a", "b", "c"]
const STEPS = 40
const seeds = Array.from({ length: Number(process.env.MODEL_RUNS ?? 4) }, (_, at) => at + 1)
const model = { invoker: "model" } as const

const filesOf = (name: string, version: number | string) => ({
  [`${name}/SKILL.md`]: skillMd(name, "", `Body ${version}`),
  [`${name}/notes.md`]: `Notes ${version}`
})

it.each(seeds)("serves a model exactly what the lock holds, whatever happens on the disk (seed %i)", async (seed) => {
  const { below, pick } = randomOf(seed)
  const upstream = new Map(NAMES.map((name) => [name, 0]))
  const source = tempTree(Object.assign({}, ...NAMES.map((name) => filesOf(name, 0))))
  const mine = project()
  await mine.add({ source, names: "all" })
  const locked = new Map(upstream)
  const spoilt = new Set<string>()

  const parent = await createSkills({ lock: mine.lock, roots: [], watch: false })
  onTestFinished(parent.close)
  const child = await parent.child({ name: "tenant" })

  const take = async (name: string) => {
    await mine.add({ source, names: [name], force: true })
    fs.rmSync(join(mine.skills, name, "extra.md"), { force: true })
    locked.set(name, upstream.get(name))
    spoilt.delete(name)
  }
  const spoil = (change: (name: string) => unknown) => (name: string) => {
    change(name)
    spoilt.add(name)
  }
  const steps = {
    take,
    release: (name: string) => writeTree(source, filesOf(name, upstream.set(name, upstream.get(name) + 1).get(name))),
    remove: async (name: string) => locked.delete(name) && mine.remove({ names: [name] }),
    sync: async () => {
      // A folder keeps no history, so a skill that it has changed since can be restored no more.
      if ([...spoilt].some((name) => locked.has(name) && locked.get(name) !== upstream.get(name))) return
      await mine.sync({ force: true })
      for (const name of locked.keys()) spoilt.delete(name)
    },
    rewrite: spoil((name) => writeTree(mine.skills, filesOf(name, "UNREVIEWED"))),
    edit: spoil((name) => mine.write(`${name}/notes.md`, "UNREVIEWED")),
    extend: spoil((name) => mine.write(`${name}/extra.md`, "UNREVIEWED")),
    erase: spoil((name) => fs.rmSync(join(mine.skills, name), { recursive: true, force: true }))
  }

  const readOf = (name: string) => {
    const skills = pick(parent, child)
    const read =
      below(2) === 0
        ? skills.get(name, model).then(({ body }) => body)
        : skills.readResource(name, "notes.md", model).then((bytes) => Buffer.from(bytes).toString())
    return read.then(
      (text) => text.trim().split(" ").at(-1),
      () => undefined
    )
  }
  const expected = (name: string) => (locked.has(name) && !spoilt.has(name) ? String(locked.get(name)) : undefined)

  const history: Array<string> = []
  for (let step = 0; step < STEPS; step++) {
    const [action, name] = [pick("take", "take", "sync", ...Object.keys(steps)), pick(...NAMES)]
    history.push(`${action} ${name}`)
    await steps[action](name)
    // A service that has not looked again may still refuse a skill, and must never give another version.
    expect([undefined, expected(name)], history.join(", ")).toContain(await readOf(name))
    if (below(3) === 0) continue
    await parent.refresh()
    for (const each of NAMES) expect(await readOf(each), history.join(", ")).toBe(expected(each))
    expect(namesOf(await pick(parent, child).list(model)), history.join(", ")).toEqual(NAMES.filter(expected))
  }
})
