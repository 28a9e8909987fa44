package code

import (
	"reflect"
	"slices"
	"strings"
)

type params = map[string]any

// Ptr gives a pointer to a value, for the options whose zero is not their default.
func Ptr[T any](value T) *T { return &value }

// optional leaves out a parameter that has its zero value.
func optional(value any) any {
	if value == nil || reflect.ValueOf(value).IsZero() {
		return nil
	}
	return value
}

var ownPackage = reflect.TypeFor[Bridge]().PkgPath()

const maxDepth = 200

// plain gives what encoding/json can marshal. Each function is registered, and crosses as its handler id.
// Other packages' types, and whatever lies so deep that it may be a cycle, are left for encoding/json to judge.
func (h *handlers) plain(value reflect.Value, depth int) any {
	if !value.IsValid() {
		return nil
	}
	kind, home := value.Kind(), value.Type().PkgPath()
	switch {
	case kind == reflect.Func && !value.IsNil():
		return params{"handler_id": h.register(value)}
	case kind == reflect.Func, kind == reflect.Slice && value.IsNil():
		return nil
	case depth > maxDepth || (home != "" && home != ownPackage):
	case kind == reflect.Interface, kind == reflect.Pointer && value.Type().Elem().PkgPath() == ownPackage:
		return h.plain(value.Elem(), depth+1)
	case kind == reflect.Slice && value.Type().Elem().Kind() != reflect.Uint8:
		list := make([]any, value.Len())
		for i := range list {
			list[i] = h.plain(value.Index(i), depth+1)
		}
		return list
	case kind == reflect.Map && value.Type().Key().Kind() == reflect.String:
		object := make(params, value.Len())
		for entry := value.MapRange(); entry.Next(); {
			object[entry.Key().String()] = h.plain(entry.Value(), depth+1)
		}
		return object
	case kind == reflect.Struct && home == ownPackage:
		return h.plainStruct(value, depth)
	}
	return value.Interface()
}

// plainStruct keeps an empty list, which omitempty would drop, and a zero that this kind of the struct requires.
func (h *handlers) plainStruct(value reflect.Value, depth int) params {
	object := params{}
	for i := range value.NumField() {
		tag := value.Type().Field(i).Tag
		name, flag, _ := strings.Cut(tag.Get("json"), ",")
		kindField, kinds, _ := strings.Cut(tag.Get("required"), "=")
		kind, hasKind := object[kindField].(string)
		isRequired := flag == "" || (hasKind && slices.Contains(strings.Split(kinds, ","), kind))
		if option := tag.Get("folder"); option != "" {
			if dir := value.Field(i).String(); dir != "" {
				object[option] = params{"type": "file", "dir": dir}
			}
		} else if name != "" && (isRequired || !value.Field(i).IsZero()) {
			object[name] = h.plain(value.Field(i), depth+1)
		}
	}
	return object
}
