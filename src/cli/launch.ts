#!/usr/bin/env node
/**
 * The executable. Compiling Effect is much of a short command's time, so it turns on Node's compile cache, which
 * holds only for what is loaded afterwards. Node has one from 22.8.
 * @module
 */
import Module from "node:module"

// The types are those of Node 20.
const { enableCompileCache } = Module as { readonly enableCompileCache?: () => unknown }
enableCompileCache?.()

void import("./main.js")
