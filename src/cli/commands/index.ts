/**
 * The commands, in the order of help. A new one is a file in this folder and a row here.
 * @module
 */
import type { Command } from "../Command.js"

/** Each is loaded when it is called, so that none pays for another's dependencies. */
export const commands: ReadonlyMap<string, () => Promise<{ readonly command: Command }>> = new Map(
  Object.entries({
    list: () => import("./list.js"),
    show: () => import("./show.js"),
    read: () => import("./read.js"),
    prompt: () => import("./prompt.js"),
    find: () => import("./find.js"),
    build: () => import("./build.js"),
    pull: () => import("./pull.js"),
    add: () => import("./add.js"),
    sync: () => import("./sync.js"),
    update: () => import("./update.js"),
    remove: () => import("./remove.js"),
    serve: () => import("./serve.js"),
    why: () => import("./why.js"),
    validate: () => import("./validate.js"),
    eval: () => import("./eval.js"),
    init: () => import("./init.js"),
    publish: () => import("./publish.js"),
    history: () => import("./history.js"),
    rollback: () => import("./rollback.js")
  })
)
