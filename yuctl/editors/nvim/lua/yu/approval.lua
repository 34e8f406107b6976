--- The window in which a question is answered. Only the user opens it, so no key meant for a file can approve.
local ctl = require("yu.ctl")
local view = require("yu.view")

local M = {}

local WIDTH = 100

---@class yu.Question
---@field id string
---@field run string
---@field command string
---@field permissions string[]
---@field prefixes string[]
---@field changes { path: string, diff: string }[]

--- Nothing is cut short: the user must see all that they approve.
---@param question yu.Question
---@return string
local function describe(question)
  local parts = { question.command }
  for _, change in ipairs(question.changes) do
    table.insert(parts, ("\n+++ %s\n%s"):format(change.path, change.diff))
  end
  if #question.prefixes > 0 then
    table.insert(parts, "\nprefix: " .. table.concat(question.prefixes, ", "))
  end
  return table.concat(parts, "\n")
end

---@param question yu.Question
function M.ask(question)
  local id, has_prefix = question.id, #question.prefixes > 0
  local buffer = view.scratch(describe(question), #question.changes > 0 and "diff" or "text")
  local window = vim.api.nvim_open_win(buffer, true, {
    relative = "editor",
    row = 1,
    col = math.max(vim.o.columns - WIDTH - 2, 0) / 2,
    width = math.min(WIDTH, vim.o.columns - 2),
    height = 1,
    style = "minimal",
    border = "rounded",
    title = ctl.visible((" Run %s: allow %s? "):format(question.run, table.concat(question.permissions, ", "))),
    footer = (" y once  s this session  %sn no  q later "):format(has_prefix and "p always for the prefix  " or ""),
  })
  vim.wo[window].wrap, vim.wo[window].foldenable, vim.wo[window].conceallevel = true, false, 0
  vim.api.nvim_win_set_height(window, math.min(vim.api.nvim_win_text_height(window, {}).all, vim.o.lines - 5))

  local answers = {
    y = { "approve", id },
    s = { "approve", id, "--session" },
    p = has_prefix and { "approve", id, "--prefix" } or nil,
    n = { "deny", id },
  }
  for key, arguments in pairs(answers) do
    vim.keymap.set("n", key, function()
      vim.api.nvim_win_close(window, true)
      ctl.call(arguments, {})
    end, { buffer = buffer, nowait = true })
  end
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = buffer, nowait = true })
end

return M
