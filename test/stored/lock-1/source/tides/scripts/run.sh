#!/bin/sh
echo noon
