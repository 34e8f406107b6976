; What JavaScript and TypeScript share.
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @function
(class_declaration name: (_) @name) @class
(method_definition name: (_) @name) @method
(program (_ (variable_declarator name: (identifier) @name) @variable))
(export_statement (_ (variable_declarator name: (identifier) @name) @variable))
