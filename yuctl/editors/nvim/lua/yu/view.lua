--- The windows of runs. A run is drawn by `yuctl tail` in a terminal buffer, so it looks as it does in a shell.
local ctl = require("yu.ctl")
local effects = require("yu.effects")

local M = {}

---@type table<string, vim.SystemObj?>
local followers = {}

vim.api.nvim_create_autocmd("VimLeavePre", {
  desc = "Stop following yu's runs, which go on",
  callback = function()
    for _, follower in pairs(followers) do
      follower:kill("sigterm")
    end
  end,
})

---@param buffer integer
---@return integer window The one that shows a run already, or a new one at the side.
local function place(buffer)
  for _, window in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
    if vim.b[vim.api.nvim_win_get_buf(window)].yu_run then
      vim.api.nvim_win_set_buf(window, buffer)
      return window
    end
  end
  return vim.api.nvim_open_win(buffer, false, { split = "right", win = -1 })
end

--- A read-only buffer of plain text, which goes when its window does.
---@param text string
---@param filetype string
---@return integer
function M.scratch(text, filetype)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split((text:gsub("\n$", "")), "\n", { plain = true }))
  local options = vim.bo[buffer]
  options.modeline, options.modifiable, options.bufhidden = false, false, "wipe"
  options.filetype = filetype
  return buffer
end

--- Shows a run from its start, and follows it. The cursor stays where it is.
---@param run string An id, or the start of one.
function M.show(run)
  if followers[run] then
    followers[run]:kill("sigterm")
  end
  followers[run] = effects.follow(run)
  if not followers[run] then
    return
  end

  local buffer = vim.api.nvim_create_buf(false, true)
  vim.b[buffer].yu_run = run
  local window = place(buffer)
  vim.api.nvim_win_call(window, function()
    -- Without input it asks nothing itself.
    vim.fn.jobstart({ "sh", "-c", 'exec "$0" tail -- "$1" </dev/null', ctl.program(), run }, { term = true })
    -- From the last line, the window follows the output.
    vim.cmd("normal! G")
  end)
  vim.bo[buffer].bufhidden, vim.bo[buffer].buflisted, vim.bo[buffer].filetype = "wipe", false, "yu"
  vim.wo[window][0].statusline = " yu %{b:yu_run} %= a approve  c cancel  d diff  q close "
  for key, command in pairs({ a = "YuApprove", c = "YuCancel", d = "YuDiff", q = "close" }) do
    vim.keymap.set("n", key, "<Cmd>" .. command .. "<CR>", { buffer = buffer, nowait = true })
  end
end

return M
