(function_signature name: (_) @name) @function
(abstract_class_declaration name: (_) @name) @class
(abstract_method_signature name: (_) @name) @method
(method_signature name: (_) @name) @method
(public_field_definition name: (_) @name) @field
(interface_declaration name: (_) @name) @interface
(interface_body (property_signature name: (_) @name) @field)
(type_alias_declaration name: (_) @name) @type
(type_alias_declaration value: (object_type (property_signature name: (_) @name) @field))
(enum_declaration name: (_) @name) @enum
(enum_body (property_identifier) @name @variant)
(enum_assignment name: (_) @name) @variant
(internal_module name: (_) @name) @module
