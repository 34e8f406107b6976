(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @class
(type_alias_statement left: (_) @name) @type
(module (expression_statement (assignment left: (identifier) @name) @variable))
(class_definition body: (block (expression_statement (assignment left: (identifier) @name) @field)))
