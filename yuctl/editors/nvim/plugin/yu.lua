---@param name string
---@param action string A function of the module `yu`, which is loaded at its first use.
---@param options vim.api.keyset.user_command
local function command(name, action, options)
  vim.api.nvim_create_user_command(name, function(call)
    require("yu")[action](call)
  end, options)
end

command("Yu", "task", { desc = "Give yu a task; ! continues the conversation", nargs = "+", range = true, bang = true })
command("YuReview", "review", { desc = "Review a range, paths or the uncommitted changes", nargs = "*", range = true })
command("YuAttach", "attach", { desc = "Show a run, wherever it was started", nargs = "?" })
command("YuApprove", "approve", { desc = "Answer a question that a run is waiting on" })
command("YuCancel", "cancel", { desc = "End a run", nargs = "?" })
command("YuResume", "resume", { desc = "Carry on with a run that has stopped", nargs = "?" })
command("YuDiff", "diff", { desc = "Show what a run changed", nargs = "?" })
command("YuUndo", "undo", { desc = "Revert what a run changed", nargs = "?" })
